"""The small web that `silkline demo` crawls."""
