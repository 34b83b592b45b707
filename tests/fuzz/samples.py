"""Sound input that reaches as many branches of each parser as it can. The fuzzer damages it."""

from tests.support.local_web import article, link_list, paragraphs

_HEAD = """<meta charset="utf-8"><base href="/news/"><link rel="canonical" href="../story?id=1">
<link rel="alternate" type="application/rss+xml" href="/feed"><meta name="robots" content="index, max-snippet: 5">
<meta property="article:published_time" content="2024-05-17T08:30:00+02:00"><meta http-equiv="refresh" content="60; url='/b'">
<script type="application/ld+json">{"datePublished": "17 May 2024"}</script>
<style>.a, #b {color: #fff; font-size: 1px} body {background: rgb(255, 255, 255)} @media print {.c {display: none}}</style>"""
_WIDGETS = """<nav class="menu"><a href="/a#x" rel="nofollow" title="A"><img alt="a" srcset="a.png 1.5x, b.png 2x"></a></nav>
<h2>1. Part <a href="#p">¶</a></h2><p><b>Bold</b><br><br><em>text</em> at https://a.test/x_(y). <span hidden>no</span></p>
<table><tr><th colspan="2" rowspan="2">a<td>b<tr><td>c<td><p>d</table><ol start="3"><li value="5">one<ul><li>two</ul></ol>
<blockquote><pre class="language-py"><code>x = 1<br><div>y</div></code></pre></blockquote><time datetime="2024-05-17">then</time>
<div class="a" id="b" style="position: absolute; left: -999px; opacity: 0.01; width: 0; overflow: hidden">cheap pills</div>
<font color="white" size="1">cheap pills</font><svg><title>t</title><a href="/s">s</a></svg><template><p>t</p></template>
<picture><source srcset="c.webp 100w"><img data-src="c.png"></picture><video poster="p.png"><source src="v.mp4"></video>
<iframe src="/frame" width="100"></iframe><iframe srcdoc="<p>inner <a href=i>link</a>"></iframe><noscript><p>JavaScript</noscript>
<form action="/in" accept-charset="gbk"><input name="user"><input type="checkbox" name="c" checked><button name="go">Go</button>
<select name="s"><option selected>1</select><textarea name="t">t</textarea></form>"""
HTML = [
    article("A story | The site", [*paragraphs("story", 2), _WIDGETS], link_list("/1", "?page=2"), _HEAD),
    f'<html lang="zh-CN"><title>新闻_网站</title><body onload="go()"><h1>新闻</h1><p>第一段。第二段！</p>{_WIDGETS}',
    '<title>404 Not Found</title><div id="root" class="g-recaptcha">Verify you are human</div><script src="/a.js"></script>',
    '<script>setTimeout(function () { location.href = "/b" }, 9000); /* go */</script><frameset><frame src="a"></frameset>',
]
FORMATTING = [
    "<b id=N>x<span title='a'>y</span><a href=/ >z</a><br></b>",
    '<font size = "N"><i class=N></i></font><table><td><svg><select><!-- c --><template></table>',
    "<EM/id=N>x</em><nobr id=N></nobr><p><code id=N><b></b></code>",
]
CHARSETS = [
    'text/html; charset="gb2312"\n<p>中文',
    'text/html\n<!-- c --><meta http-equiv="Content-Type" content="text/html; charset=shift_jis"><meta charset=utf-16>',
    '\n<?xml version="1.0" encoding="iso-2022-kr"?><a href="?q=é">x-user-defined windows-1251 hz-gb-2312',
    "text/html\n<html><head><meta",
]
HEADERS = ["attachment; filename*=UTF-8''a%20b.pdf; filename=\"a.docx\"", "5; url='/a'", "otherbot: noindex, none"]
DATES = [
    "2024-05-17T08:30:00.5+02:00",
    "Fri, 17 May 2024 08:30:00 -0700",
    "April 1st, 2024",
    "2 Sept. 2024",
    "2024年5月17日",
]
DATES += ["9999-12-31T23:59:59-23:00", "/2024/05/17/a", "/2024/02/", "20240517"]
STYLES = [
    ".a, p#b {color: #fff !important; left: -1.5em} /* c */ @import 'a'; @media x {body {background: rgba(1, 2, 3, 1)}}"
]
LISTINGS = [
    '<?xml version="1.0"?><!DOCTYPE urlset [<!ENTITY a "b">]><urlset xmlns="s" xmlns:n="n"><url><loc>http://a.test/?a&b&a;</loc>'
    "<lastmod>2024-05-17T08:30:00Z</lastmod><n:news><n:title>T</n:title></n:news></url><!-- c --></urlset>",
    "<sitemapindex><sitemap><loc>/a.xml</loc><lastmod>9999-12-31T23:59:59-23:00</lastmod></sitemap></sitemapindex>",
    '<rss><channel><item><title><![CDATA[<b>T</b> &#38;]]></title><guid isPermaLink="true">http://a.test/1</guid>'
    "<pubDate>Fri, 17 May 2024 08:30:00 GMT</pubDate></item><item><link>/2</link></item></channel></rss>",
    '<feed xml:base="/a/"><entry xml:base="b/"><link rel="alternate" href="c"/><?p i?><updated>2024-05-17</updated></entry></feed>',
    "http://a.test/1\n# note\nhttp://a.test/2\n",
]
TEXT_LINKS = [
    '<p>See (https://a.test/a_(b)?c=1&amp;d), http://a.test/<wbr>中文。</p><a href="x"><b>http://b.test</b></a><!-- c -->'
]
URLS = [
    "https://u:p@www.Example.com.:443/a/../b;s=1/%7e%2f/page12.html?utm_a=1&b=2&a#c",
    "//[::1]:80/a/",
    "../é?é",
    "http://0x7f.1",
]
TEXTS = [
    "---\ntitle: 'T'\ndate: 2024-05-17\n---\n# Head\n\n**Bold**\n\n> 1. [a](/b) `c` ![d](e)\n\n|a|b|\n|-|-|\n|1|2|\n\n<div>x</div>\n",
    f"Title\n=====\n\n{paragraphs('text', 1)[0][:80]}\nand so on.\n\n- one\n2) two\n\n```py\ncode\n```\n",
]
DOCX = [
    '<w:p><w:pPr><w:pStyle w:val="H"/><w:outlineLvl w:val="1"/></w:pPr><w:r><w:t>Head</w:t><w:tab/></w:r></w:p>'
    '<w:p><w:pPr><w:numPr><w:ilvl w:val="0"/><w:numId w:val="1"/></w:numPr></w:pPr><w:hyperlink r:id="link"><w:r><w:t>a</w:t></w:r>'
    '</w:hyperlink><w:r><w:rPr><w:vanish/></w:rPr><w:instrText>HYPERLINK "/b"</w:instrText></w:r></w:p>'
    "<w:tbl><w:tr><w:tc><w:p><w:r><w:t>1</w:t></w:r></w:p></w:tc><w:tc><w:p/></w:tc></w:tr></w:tbl>"
    '|<w:style w:styleId="H"><w:name w:val="heading 1"/><w:basedOn w:val="H"/></w:style>'
    '|<w:abstractNum w:abstractNumId="0"><w:lvl w:ilvl="0"><w:numFmt w:val="decimal"/></w:lvl></w:abstractNum>'
    '<w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num>'
]
PDF_LINES = [
    "18 1.2 A heading\n10 Contents . . . . . . . 3\n10 A line that runs on and on and\n10 ends.\n\n10 - item\n8 12\f10 Next\n10 13"
]
SVG = ['<?xml version="1.0"?><svg xmlns="s" width="10.5mm" height="2in" viewBox="0 0 30,40"></svg>']
ROBOTS = [
    "User-agent: silkline\nUser-agent: *\nDisallow: /a*b$ # c\nAllow: /%7e/é\nCrawl-delay: 1.5\r\nSitemap: /s.xml\n"
]
CRAWL_FILES = [
    """name: news
seeds: [https://a.test/, {file: seeds.txt}]
scope: [a.test]
rules:
  - &rule {from: '^https://a', follow: '/\\d{4}/(?!x)', kind: index, test: {match: [https://a.test/2024/]}}
  - <<: *rule
    fields: {a: {css: .b, attr: c}, d: {xpath: '//p[1]'}, e: {regex: "(a+)"}}
deny: ['/ads/']
limits: {depth: 3, max_age: 90d, rate: 25/s, body: 20MB, url_length: 2048}
""",
    """seeds: https://a.test/
stop_after: {pages: 10, time: 10m, harvest_rate: 5%}
politeness: {delay: 1.5s, connections: 1, user_agent: a/1, contact: a@a.test}
network: {allow: [127.0.0.0/8], headers: {A: "${B}"}, proxy: "http://u:p@127.0.0.1:1", timeout: 5s}
topic: {keywords: [a, b c], examples: {relevant: [https://a.test/1]}}
recrawl: {min: 5m, max: 30d, budget: 1/m}
dedup: {hide: [exact], prefer: [a.test]}
sites:
  a.test: {politeness: {delay: 5s}, login: {form: {url: "https://a.test/in", fields: {a: b}}}}
store: {links: "postgresql://u@127.0.0.1:1/c", pages: "https://127.0.0.1:1"}
""",
]
SEED_LISTS = [
    "# note\nhttps://a.test/?a,b\na.test:8080 # c\n<127.0.0.1>\n",
    'name;URL\n"a\n""b""";https://a.test/\nc;[::1]\n',
]
UNITS = ["1.5 s", "200ms", "20 MiB", "25/s", "5 minutes", "12.5%"]
COOKIE_FILES = [
    "# Netscape\n#HttpOnly_.a.test\tTRUE\t/\tFALSE\t1900000000.5\tname\tvalue\nlocalhost FALSE / TRUE 0 a\n",
    '{"cookies": [{"domain": ".a.test", "path": "/", "name": "a", "value": "b", "expiry": 1, "expires": 1.5, "hostOnly": false}],'
    ' "origins": [{"origin": "https://a.test", "localStorage": [{"name": "a", "value": "b"}]}]}',
]
LOGS = [
    'a.test:80 127.0.0.1, 127.0.0.2 - me [17/May/2024:08:30:00.5 +0200] "GET /a;s=1?id=1&\\x22 HTTP/1.1" 200 5 "-" "Mozilla \\"5\\""'
    ' "127.0.0.3" "sid=abc12345; b=2"\n::1 - - [1/Jan/1971:00:00:60 -23:59] "GET http://a.test/ HTTP/1.0" 304 -\n'
]
RATINGS = ['sep=;\nuser;url;stars\n"a;b";https://a.test/;4,5\nc;a.test/b;\n', "a,https://a.test/,-1.5\n"]
QUERIES = [
    'the "silk road" OR tea AND -camel -"a b" site:*.a.test -lang:en-gb after:2024-05 before:2025 pg_dump 候鸟的迁徙是什么 -第3章'
]
