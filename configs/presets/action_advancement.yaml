description: Whether a turn brought the user closer to a goal.
output: boolean
level: trace
shape: full_trace
prompt: |
  Work out what the user wants, then read every step that the assistant took. Decide whether this turn made
  progress on at least one of the user's goals.

  True: it answered or carried out at least part of the request, or asked for a detail or a confirmation that
  it really needs, and what it told the user agrees with the tools' results.
  False: it made no progress, asked for something that it had already been told, or claimed a result that the
  steps do not show.

  Example: asked to book a table, the assistant finds two free times and asks which one suits: true. It says
  "Booked!" after the booking tool returned an error: false.
