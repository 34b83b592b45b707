"""The pool of processes that read untrusted pages and documents, under limits on time and memory."""
