"""robots.txt, the delay between requests, and Retry-After."""
