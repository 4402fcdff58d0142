"""The parts of one message, as each provider spells them: text, media, tool calls and tool results."""

from typing import Any, NotRequired, TypedDict

from judgeflow.logs.payloads import as_text, decoded, first, mapping, media_mark, without_media

CALL_TYPES = {"tool_call", "tool-call", "tool_use", "function_call", "custom_tool_call", "server_tool_use", "mcp_call"}
RESULT_TYPES = {
    *("tool_call_response", "tool_result", "tool-result", "tool-return", "function_result"),
    *("function_call_output", "custom_tool_call_output"),
}
THOUGHT_TYPES = {"reasoning", "thinking", "redacted_thinking"}
_TEXT_TYPES = {"text", "input_text", "output_text", "refusal", "user-prompt", "system-prompt"}
_MEDIA_TYPES = {
    *("image", "image_url", "input_image", "image-url", "audio", "input_audio", "output_audio", "audio_url"),
    *("video", "video_url", "file", "input_file", "document", "blob", "uri", "binary", "media"),
}
_MEDIA_KEYS = ("inline_data", "inlineData", "file_data", "fileData", "image", "image_url", "audio", "video")
_MEDIA_SOURCES = {"data", "source", "url", "uri", "file_id", "file_data", "base64", "mime_type", "modality"}
_CALL_IDS = ("tool_call_id", "toolCallId", "call_id", "tool_use_id", "toolUseId", "id")


class ToolCall(TypedDict):
    """`arguments` is the decoded JSON, or the text where the model wrote something else."""

    id: NotRequired[str]
    name: str
    arguments: Any


class Message(TypedDict):
    """`role` is system, user, assistant or tool. `within` names the tool inside which a sub-agent said it."""

    role: str
    content: str
    tool_calls: NotRequired[list[ToolCall]]
    tool_call_id: NotRequired[str]
    name: NotRequired[str]
    within: NotRequired[str]


def part_type(part: dict[str, Any]) -> str:
    return as_text(first(part, "type", "part_kind", "block_type"))


def tool_call(written: dict[str, Any]) -> ToolCall:
    written = mapping(written.get("tool_call")) or written
    function = mapping(written.get("function")) or mapping(written.get("custom")) or written
    arguments = first(function, "arguments", "args", "input", "parameters")
    name = as_text(first(function, "name", "toolName", "tool_name") or written.get("name"))
    call: ToolCall = {"name": name, "arguments": {} if arguments is None else decoded(arguments)}
    return {"id": as_text(found), **call} if (found := first(written, *_CALL_IDS)) else call


def tool_result(written: dict[str, Any]) -> Message:
    result = first(written, "response", "result", "output", "content")
    message: Message = {"role": "tool", "content": content_text(result)}
    if found := first(written, *_CALL_IDS):
        message["tool_call_id"] = as_text(found)
    if name := first(written, "name", "toolName", "tool_name"):
        message["name"] = as_text(name)
    return message


def call_in(part: dict[str, Any]) -> ToolCall | None:
    if wrapped := mapping(first(part, "toolUse", "function_call", "functionCall")):
        return tool_call(wrapped)
    return tool_call(part) if part_type(part) in CALL_TYPES else None


def result_in(part: dict[str, Any]) -> Message | None:
    if wrapped := mapping(first(part, "toolResult", "function_response", "functionResponse")):
        return tool_result(wrapped)
    return tool_result(part) if part_type(part) in RESULT_TYPES else None


def text_in(part: Any) -> str | None:
    """A text part's text or a media part's mark. A model's private reasoning is empty; other data is None."""
    if not isinstance(part, dict):
        return part if isinstance(part, str) else None
    part = mapping(part.get("message_content")) or part
    kind = part_type(part)
    if kind in THOUGHT_TYPES or part.get("thought") is True or "reasoningContent" in part:
        return ""
    if kind in _TEXT_TYPES or (not kind and "text" in part and _only_text(part)):
        return as_text(first(part, "text", "content", "refusal", "value"))
    if kind in _MEDIA_TYPES and (kind in part or kind == "input_image" or not _MEDIA_SOURCES.isdisjoint(part)):
        return media_mark(kind + as_text(first(part, "modality", "mime_type", "mimeType", "media_type", "mediaType")))
    for key in _MEDIA_KEYS:
        if isinstance(media := part.get(key), dict) and sum(value is not None for value in part.values()) == 1:
            return media_mark(key + as_text(first(media, "mime_type", "mimeType")))
    return None


def _only_text(part: dict[str, Any]) -> bool:
    others = {key for key, value in part.items() if value is not None}
    return part["text"] is not None and others <= {"text", "thought", "thought_signature", "thoughtSignature"}


def is_part(part: Any) -> bool:
    return isinstance(part, dict) and bool(text_in(part) is not None or call_in(part) or result_in(part))


def content_text(content: Any) -> str:
    """A tool's result or a message's content as text: its parts joined, or else its JSON."""
    parts = decoded(content)
    if isinstance(parts, dict) and parts.keys() <= {"content", "isError", "structuredContent", "status", "_meta"}:
        # The envelope of the Model Context Protocol.
        parts = None if parts.get("isError") else parts.get("content")
    if isinstance(parts, list) and any(isinstance(part, dict) for part in parts):
        texts = [text_in(part) for part in parts]
        if any(text is not None for text in texts):
            content = "\n".join(
                as_text(part) if text is None else text for part, text in zip(parts, texts, strict=True)
            )
    return without_media(as_text(content))
