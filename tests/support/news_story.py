"""A short news story, and the boilerplate of a page around it."""

STORY = [
    "The harbour reopened on Monday after a winter of repairs, and the first ferry left a little after seven. "
    "Some two hundred people came down to the quay to watch it go.",
    "Engineers replaced most of the old sea wall, which the storms of last autumn had broken in three places. "
    "The new one is a metre higher and rests on steel piles.",
    "Fishing boats are expected back by the end of the month, once the channel has been dredged to its old depth. "
    "Until then they will land their catch further up the coast.",
    "The council has not yet said what the work cost, but it promises to publish the accounts before the summer. "
    "A ceremony is planned for the first Saturday in June.",
]
REMARK = "I have lived in this town for forty years and I never thought that I would see the work finished at all."
LINK_TEXTS = [f"Report number {number} from the harbour office" for number in range(30)]
LINKS = "<ul>" + "".join(f"<li><a href='/{n}'>{text}</a></li>" for n, text in enumerate(LINK_TEXTS)) + "</ul>"
NAV = "<nav><a href='/'>Home</a> <a href='/news'>News</a></nav>"
FOOTER = "<footer><p>Everything on this site belongs to its publisher and may not be copied without leave.</p></footer>"


def paragraphs(texts):
    return "".join(f"<p>{text}</p>" for text in texts)
