"""What calls cost: the user's own prices, else those that genai-prices ships."""

import re
from functools import cache

from judgeflow.judge.protocol import Usage
from judgeflow.judge.spec import Voter
from judgeflow.settings import Price

BYTES_PER_TOKEN = 4
BATCH_DISCOUNT = 0.5
# Behind a gateway these can only be the maker's own service. An open model might be running for free.
_CLOSED_MODELS = re.compile(r"(gpt-\d|o\d|chatgpt|claude|gemini|grok)")
_SAMPLE_TOKENS = 1000


def price_of(voter: Voter) -> Price | None:
    if voter.endpoint is None:
        return Price(input=0, output=0)
    return voter.price or _published(voter.model, voter.endpoint.base_url)


def cost_of(usage: Usage, price: Price | None) -> float | None:
    if price is None:
        return None
    cached_price = price.input if price.cached_input is None else price.cached_input
    fresh = usage.input_tokens - usage.cached_tokens
    return (fresh * price.input + usage.cached_tokens * cached_price + usage.output_tokens * price.output) / 1e6


@cache
def _published(model: str, base_url: str) -> Price | None:
    provider_urls: list[str | None] = [base_url] if base_url.startswith("https:") else []
    for provider_url in provider_urls + ([None] if _CLOSED_MODELS.match(model) else []):
        try:
            return Price(
                input=_per_million(model, provider_url, input_tokens=_SAMPLE_TOKENS),
                output=_per_million(model, provider_url, output_tokens=_SAMPLE_TOKENS),
                cached_input=_per_million(
                    model, provider_url, input_tokens=_SAMPLE_TOKENS, cache_read_tokens=_SAMPLE_TOKENS
                ),
            )
        except LookupError:
            continue
    return None


def _per_million(model: str, provider_url: str | None, **tokens: int) -> float:
    import genai_prices

    priced = genai_prices.calc_price(genai_prices.Usage(**tokens), model, provider_api_url=provider_url)
    return float(priced.total_price) * 1e6 / _SAMPLE_TOKENS
