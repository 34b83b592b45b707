"""What readers do: access logs, sessions, and what can be learnt from them."""
