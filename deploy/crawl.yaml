# The crawl that the workers of compose.yaml share. Put your own seeds and rules here.
name: example
seeds: [https://example.com/]
limits: {depth: 2, pages_per_site: 200}
store:
  links: '${SILKLINE_LINKS}'
  pages: '${SILKLINE_PAGES}'
