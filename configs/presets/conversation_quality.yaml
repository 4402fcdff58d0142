description: How the session went for the user.
output: categorical
labels:
  good: The user is understood and shows no frustration with the assistant.
  mixed: The user has to repeat or correct something, or shows impatience, but the assistant recovers.
  bad: The user ends frustrated with the assistant, gives up, or is misunderstood again and again.
level: session
shape: full_session
prompt: |
  Judge how the conversation went for the user, from their own messages and from how the assistant responds.
  Count only what the assistant caused: anger about a late parcel says nothing against the conversation.

  Example: the user writes "No, I said Tuesday", the assistant corrects the date, and the user thanks it: mixed.
  The user's last message is "Forget it, get me a person": bad.
