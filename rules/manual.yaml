# A whole manual, here PostgreSQL's, served from your own machine:
#   apt-get install postgresql-doc-15
#   python3 -m http.server 8000 --bind 127.0.0.1 --directory /usr/share/doc/postgresql-doc-15/html

seeds: [http://127.0.0.1:8000/index.html]

# There are no rules, so every link on the seed's site is followed.

politeness:
  delay: 0s         # only on a server of your own
  connections: 4
