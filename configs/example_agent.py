"""A bookshop's help desk: an agent with retrieval and one tool. It needs no model, so it runs anywhere."""

import json
import re
from typing import Any

HANDBOOK = [
    "You can return a book within 30 days of delivery for a full refund.",
    "Shipping is free on orders over 25 euros, and costs 3 euros otherwise.",
    "The shop is open from 9:00 to 18:00, Monday to Saturday.",
    "A gift card is valid for two years.",
]
ORDERS = {1041: "on its way", 1042: "waiting for payment"}
ORDER_STATUS = {
    "name": "order_status",
    "description": "Look up an order by its number.",
    "parameters": {"type": "object", "properties": {"order_id": {"type": "integer"}}, "required": ["order_id"]},
}


def retrieve(question: str) -> list[str]:
    """The page of the handbook that shares the most words with the question, if any does."""
    words = set(re.findall(r"\w{4,}", question.lower()))
    shared, page = max((sum(word in page.lower() for word in words), page) for page in HANDBOOK)
    return [page] if shared else []


def order_status(order_id: int) -> dict[str, str]:
    return {"order": ORDERS[order_id]} if order_id in ORDERS else {"error": f"There is no order {order_id}."}


def answer(prompt: str) -> dict[str, Any]:
    if not (order := re.search(r"order (#?\d+)", prompt, re.IGNORECASE)):
        documents = retrieve(prompt)
        return {"output": documents[0] if documents else "Sorry, I do not know.", "documents": documents}
    # A bug for the evaluation to find: "#1042" reaches the tool as text.
    order_id: Any = int(order[1]) if order[1].isdigit() else order[1]
    result = order_status(order_id)
    return {
        "output": f"Order {order_id} is {result['order']}." if "order" in result else "I cannot find that order.",
        "tools": [ORDER_STATUS],
        "tool_calls": [{"name": "order_status", "arguments": {"order_id": order_id}, "result": json.dumps(result)}],
    }
