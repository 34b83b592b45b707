"""Running a crawl on Scrapyd: packing and uploading it here, and unpacking it there."""
