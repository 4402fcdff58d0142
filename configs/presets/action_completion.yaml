description: Whether every goal of the user was met by the end of a session.
output: boolean
level: session
shape: full_session
prompt: |
  List everything that the user asked for in the session, leaving out what they later withdrew. Decide whether
  all of it was done by the end.

  True: each question got a full answer, and each action was carried out, as the tools' results show where
  tools were used.
  False: a request was left open, refused, done in part or done wrongly, or only claimed to be done.

  Example: the user asks to cancel an order and to change their address. Both tools succeed and the assistant
  says so: true. The order is cancelled and the address is never mentioned again: false.
