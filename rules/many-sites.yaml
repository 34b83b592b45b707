# A sample of recent pages from each of several sites, some of which need their own treatment.

seeds:              # for a long list: {file: seeds.txt}, one URL per line or a CSV with a url column
  - https://www.example.org/
  - https://blog.example.net/
  - https://gov.example/

scope: [example.org, example.net, gov.example]    # subdomains included

deny:
  - '/(login|register|cart)\b'
  - '[?&](sort|share|replytocom)='

limits:
  depth: 4
  pages_per_site: 200
  max_age: 90d      # skip URLs such as /2019/04/17/...
  rate: 20/s        # over all sites together

stop_after:
  time: 10m         # run it again to resume

sites:
  gov.example:
    politeness: {delay: 5s}
    rules:          # on this site, only the notices
      - follow: '/notices/'
        fields:
          number: {regex: 'Notice no\. (\d+)'}

plugins:
  link_filters:
    - use: anchor_text
      options: {reject: [print version, log out]}
  page_sinks:
    - use: jsonl    # also write each page to a file as it arrives
      options: {path: sample.jsonl}
