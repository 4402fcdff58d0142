"""Every step of a trace or a session as one list of messages, each shown once although every call resends it."""

from collections import Counter
from collections.abc import Hashable, Sequence

from judgeflow.logs.content import answer_text, arguments, documents_in, question_text, result_text
from judgeflow.logs.formats.conversation import take_call
from judgeflow.logs.messages import Message, ToolCall
from judgeflow.logs.payloads import decoded
from judgeflow.logs.trace import Trace


def steps_of(traces: Sequence[Trace]) -> list[Message]:
    steps = _Steps()
    for trace in traces:
        steps.add_trace(trace)
    return steps.shown


def _identities(message: Message) -> list[tuple[str, str]]:
    """What stays the same when a framework sends a message again in another form, or in pieces."""
    if message["role"] == "tool":
        return [("tool", message.get("tool_call_id") or message.get("name") or message["content"])]
    calls = [("call", call["name"]) for call in message.get("tool_calls", ())]
    return [*calls, (message["role"], message["content"].strip())] if message["content"].strip() else calls


class _Steps:
    def __init__(self) -> None:
        self.shown: list[Message] = []
        self.times_shown: Counter[Hashable] = Counter()
        self.asked: list[ToolCall] = []

    def show(self, message: Message, within: str | None = None) -> None:
        self.times_shown.update(_identities(message))
        self.shown.append({**message, "within": within} if within else message)

    def add_trace(self, trace: Trace) -> None:
        begun, self.asked = len(self.shown), []
        working = [place for place, span in enumerate(trace.spans) if span.kind in ("llm", "tool", "retriever")]
        if len(trace.roots) > 1 and not working:
            for root in trace.roots:
                for role, text in ("user", question_text(root.input)), ("assistant", answer_text(root.output)):
                    if text:
                        self.show({"role": role, "content": text})
            return
        # A tool's result follows the steps of any sub-agent inside it.
        ends = {place: place for place in working}
        for place in working:
            tools = (outer for outer in trace.enclosing(place) if trace.spans[outer].kind in ("tool", "retriever"))
            ends |= dict.fromkeys(tools, place)
        opening = trace.calls[0] if trace.calls else None
        first_sent = [] if opening is None else trace.new_messages(opening)
        is_whole = opening is not None and trace.spans[opening].derived
        question = trace.input.strip()
        if question and not is_whole and all(message["content"].strip() != question for message in first_sent):
            self.show({"role": "user", "content": question})
        elif opening is not None:
            self.add_sent(trace, opening, opens_trace=True)
        for place in sorted(working, key=lambda place: (max(ends[place], place), -place)):
            if trace.spans[place].kind == "llm":
                self.add_call(trace, place, was_sent=is_whole and place == opening)
            elif not trace.spans[place].derived:
                self.add_result(trace, place)
        answer = trace.output
        said = {message["content"].strip() for message in self.shown[begun:] if message["role"] == "assistant"}
        if answer and answer["content"] and answer["content"].strip() not in said:
            self.show(answer)

    def add_sent(self, trace: Trace, call: int, *, opens_trace: bool = False) -> None:
        messages, times_sent = trace.new_messages(call), Counter[Hashable]()
        for message in messages:
            identities = _identities(message)
            times_sent.update(identities)
            is_unseen = any(times_sent[each] > self.times_shown[each] for each in identities[:1])
            # A user may say the same thing in two turns.
            is_new_turn = opens_trace and message is messages[-1] and message["role"] == "user"
            if trace.spans[call].derived or is_new_turn or is_unseen:
                self.show(message, trace.within(call))

    def add_call(self, trace: Trace, call: int, *, was_sent: bool) -> None:
        if not was_sent:
            self.add_sent(trace, call)
        if answer := trace.said(call):
            self.show(answer, trace.within(call))
            self.asked += answer.get("tool_calls", ())
        elif error := trace.spans[call].error:
            self.show({"role": "assistant", "content": f"[the model call failed: {error}]"}, trace.within(call))

    def add_result(self, trace: Trace, place: int) -> None:
        span, within = trace.spans[place], trace.within(place)
        name = span.name or span.kind
        if span.kind == "retriever":
            given, text, call = question_text(span.input), "\n\n".join(documents_in(span.output)), None
        else:
            given, text = arguments(span.input), result_text(span.output)
            call = take_call(self.asked, span.call_id, name)
        if span.error:
            text = f"[failed: {span.error}] {text}".strip()
        if not (text or span.output):
            return
        if call is None:
            # The application's own code ran it.
            call = {"name": name, "arguments": decoded(given) or {}}
            self.shown.append({"role": "assistant", "content": "", "tool_calls": [call]})
            if within:
                self.shown[-1]["within"] = within
        result: Message = {"role": "tool", "content": text, "name": name}
        if call_id := call.get("id") or span.call_id:
            result["tool_call_id"] = call_id
            self.times_shown["tool", name] += 1
        self.show(result, within)
