"""The rules of the competition, as pure functions. The league and `verify` share them."""
