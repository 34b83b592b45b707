seeds: [http://127.0.0.1:8000/]
rules:
  - from: '^http://[^/]+/$'             # from the home page
    follow: '^http://[^/]+/[a-z]+/$'    # to the channels,
    kind: index
  - from: '/[a-z]+/$'                   # and from a channel
    follow: '/\d{4}/\d{2}/\d{2}/'       # to its dated articles
    kind: detail
    fields: {desk: {css: .byline}}
deny: ['/ads/']
politeness: {delay: 100ms}
