# A news portal: from the home page to its channels, from each channel to its dated articles, and no further.
# Put in your own host and paths, then run "silkline check" on this file: it runs the tests below.

seeds: [https://news.example.com/]

rules:
  # The home page leads to channels such as /world/.
  - from: '^https://news\.example\.com/$'
    follow: '^https://news\.example\.com/[a-z]+/$'
    kind: index
    test:
      match: [https://news.example.com/world/]
      skip: [https://news.example.com/login, https://news.example.com/ads/]

  # A channel leads to its later pages, such as /world/2.html.
  - from: &channel '\.com/[a-z]+/(\d+\.html)?$'
    follow: '\.com/[a-z]+/\d+\.html$'
    kind: index

  # Every page of a channel leads to articles, whose paths contain the year, the day and the hour.
  # No rule starts from an article, so its "related stories" are not followed.
  - from: *channel
    follow: '/\d{2}/\d{4}/\d{2}/\w+\.html$'
    kind: detail
    fields:
      author: {css: .byline}
      section: {css: 'meta[property="article:section"]'}
    test:
      match: [https://news.example.com/26/1225/08/A1.html]
      skip: [https://news.example.com/world/2.html]

deny: ['/ads/']

politeness:
  delay: 2s
  contact: ops@example.com
