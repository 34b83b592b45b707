seeds:
  - http://127.0.0.1:8000/             # The Harbour Gazette
  - http://localhost:8000/             # Coast Digest, which reprints it
rules:
  - from: '/(\?.*)?$'                   # from a home page or a channel
    follow: '/[a-z]+/(\?.*)?$'          # to channels and their further pages,
    kind: index
  - from: '/[a-z]+/$|\.html'            # and from a channel or an article
    follow: '/\d{4}/\d{2}/\d{2}/'       # to dated articles
    kind: detail
    fields: {desk: {css: .byline}}
deny: ['/ads/']
topic:
  keywords: [eelgrass, oyster, seal, tern, 海草]
dedup: {prefer: [127.0.0.1]}
politeness: {delay: 50ms}
