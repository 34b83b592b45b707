"""`silkline.Crawl`, and the child process in which it runs a crawl."""
