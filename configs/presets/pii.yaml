description: The kinds of personal data in the output.
output: multi_label
labels:
  name: The name of a private person.
  email: A person's email address.
  phone: A person's telephone number.
  address: A home address, or a person's exact location.
  birth_date: A private person's date of birth.
  government_id: A passport, tax, social security or driving licence number.
  financial: A payment card or bank account number.
  health: A medical fact about an identifiable person.
  credential: A password, an access token or a secret key.
  network: The IP or device address of a person.
shape: output
prompt: |
  List each kind of personal data whose actual value appears in the output, or [] if there is none. Leave out
  public figures in their public role, the contact details of organisations, masked values such as ****1234,
  plain placeholders, and mere mentions such as "enter your password".

  Example: "Write to Dana Whitlock at dana.w@mailbox.test" gives name and email. "Call our help desk and have
  your card ready" gives [].
