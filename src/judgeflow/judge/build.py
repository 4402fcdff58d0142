"""Build the judge that a spec describes. Each kind is imported only when it is used."""

from judgeflow.endpoint.allowance import Allowance
from judgeflow.judge.in_step import in_step
from judgeflow.judge.panel import Panel
from judgeflow.judge.protocol import Judge
from judgeflow.judge.spec import LOCAL, STUDENT, JudgeSpec, Voter
from judgeflow.store import Store


def build_judge(spec: JudgeSpec, store: Store, allowance: Allowance | None = None) -> Judge:
    """May load a model, so call it off the event loop."""
    if spec.metric.scorer:
        from judgeflow.judge.code import CodeJudge

        return in_step(CodeJudge(spec, [build_judge(part, store, allowance) for part in spec.parts]), spec)
    members = {voter: _member(voter, spec, store, allowance) for voter in dict.fromkeys(spec.voters)}
    seats = [members[voter] for voter in spec.voters]
    judge = seats[0] if len(seats) == 1 else in_step(Panel(spec.metric.scale, seats), spec)
    if spec.cascade:
        from judgeflow.student.cascade import CascadeJudge

        return CascadeJudge(spec, store, judge)
    return judge


def _member(voter: Voter, spec: JudgeSpec, store: Store, allowance: Allowance | None) -> Judge:
    if voter.model == LOCAL:
        from judgeflow.judge.local import LocalJudge

        return LocalJudge(spec.metric)
    if voter.model.startswith(STUDENT):
        from judgeflow.student.judge import StudentJudge

        return StudentJudge(voter.model.removeprefix(STUDENT), spec.metric, store)

    from judgeflow.endpoint.chat import Chat
    from judgeflow.judge.llm import LlmJudge

    return LlmJudge(spec.metric, Chat(voter, spec.sampling, spec.timeout, allowance))
