"""A small chat application under OpenTelemetry: python instrumented_app.py URL FOLDER RECORDING..."""

import multiprocessing
import os
import sys
from contextlib import suppress
from pathlib import Path

import openai
import openai.resources.chat
from google.protobuf.json_format import MessageToJson
from openinference.instrumentation.openai import OpenAIInstrumentor as OpenInference
from opentelemetry.exporter.otlp.proto.common.log_encoder import encode_logs
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.instrumentation.openai import OpenAIInstrumentor as OpenLLMetry
from opentelemetry.instrumentation.openai_v2 import OpenAIInstrumentor as GenAI
from opentelemetry.sdk._logs import LoggerProvider
from opentelemetry.sdk._logs.export import InMemoryLogRecordExporter, SimpleLogRecordProcessor
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

CAPTURE, CONVENTIONS = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", "OTEL_SEMCONV_STABILITY_OPT_IN"
RECORDINGS = {
    "openinference": ([OpenInference], {}),
    "openllmetry": ([OpenLLMetry], {}),
    "genai_log_events": ([GenAI], {CAPTURE: "true", CONVENTIONS: ""}),
    "genai_attributes": ([GenAI], {CAPTURE: "span_only", CONVENTIONS: "gen_ai_latest_experimental"}),
    "stacked": ([OpenInference, OpenLLMetry], {}),
}
TOOLS = [{"type": "function", "function": {"name": "weather", "parameters": {"type": "object", "properties": {}}}}]


def converse(client, tracer):
    messages = [{"role": "system", "content": "Be brief."}]

    def ask():
        answer = client.chat.completions.create(model="app", messages=messages, tools=TOOLS).choices[0].message
        messages.append(answer.model_dump(exclude_none=True))
        return answer

    for question in ("Weather in Oslo?", "And on Mars?", "Thanks!"):
        messages.append({"role": "user", "content": question})
        with suppress(openai.APIError), tracer.start_as_current_span("turn", attributes={"session.id": "chat-1"}):
            for call in ask().tool_calls or ():
                attributes = {
                    "gen_ai.operation.name": "execute_tool",
                    "gen_ai.tool.name": call.function.name,
                    "gen_ai.tool.call.arguments": call.function.arguments,
                    "gen_ai.tool.call.result": "-3 C",
                }
                with tracer.start_as_current_span("execute_tool", attributes=attributes):
                    messages.append({"role": "tool", "tool_call_id": call.id, "content": "-3 C"})
                ask()


def record(name, url, folder):
    libraries, settings = RECORDINGS[name]
    os.environ.update(settings)
    spans, logs = InMemorySpanExporter(), InMemoryLogRecordExporter()
    tracers, loggers = TracerProvider(), LoggerProvider()
    tracers.add_span_processor(SimpleSpanProcessor(spans))
    loggers.add_log_record_processor(SimpleLogRecordProcessor(logs))
    for library in libraries:
        library().instrument(tracer_provider=tracers, logger_provider=loggers)
    converse(openai.OpenAI(base_url=url, api_key="none", max_retries=0), tracers.get_tracer("app"))
    requests = encode_spans(spans.get_finished_spans()), encode_logs(logs.get_finished_logs())
    lines = [MessageToJson(request, indent=None) + "\n" for request in requests if request.ByteSize()]
    Path(folder, f"{name}.jsonl").write_text("".join(lines))
    printed = [*logs.get_finished_logs(), *spans.get_finished_spans()]
    Path(folder, f"{name}.console.json").write_text("\n".join(each.to_json() for each in printed))


if __name__ == "__main__":
    for recording in sys.argv[3:]:
        # An instrumentation reads its settings once, and cannot be wholly taken off again.
        child = multiprocessing.get_context("fork").Process(target=record, args=(recording, *sys.argv[1:3]))
        child.start()
        child.join()
        assert child.exitcode == 0
