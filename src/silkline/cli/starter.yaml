# Run it with "silkline crawl FILE". Only seeds is required.

seeds:
  - $seed

scope: seeds            # the seeds' own sites; or web, or a list such as [example.com]

stop_after:
  pages: 100            # for one run; the next run resumes from there

politeness:
  delay: 1s             # between two requests to a site
  # contact: you@example.com

# Without rules, every link in scope is followed. With rules, only matching links are:
# rules:
#   - from: '/blog/$$'              # on a page whose URL matches this,
#     follow: '/blog/\d{4}/'       # follow links whose URL matches this
#     fields:
#       author: {css: .byline}

# topic:                            # fetch on-topic pages first, and export only those
#   keywords: [battery, lithium]

# deny: ['/login', '\?share=']

# limits:
#   depth: 3
#   pages_per_site: 1000
