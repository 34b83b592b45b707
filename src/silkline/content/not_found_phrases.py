"""Patterns for "page not found" messages in many languages.

The patterns match from the start of a phrase, so a phrase that only mentions a missing page does not match.
"""

import re

_MAX_PHRASE_LENGTH = 200

_APOLOGY = (
    r"(?:we(?:'re| are) |i'm )?(?:so |very |really |terribly )?sorry|(?:wh|w)?oo+ps|o?ups|uh.?oh|oh no|hm+|"
    r"unfortunately|"
    r"(?:we |our )?apologi[sz]es?|but|(?:it )?(?:looks like|seems|appears)(?: that)?|we're afraid|"
    r"(?:es )?tut uns leid|leider|entschuldigung|hoppla|(?:nous sommes )?désolée?s?|mais|lo sentimos|vaya|pero|"
    r"desculpe|ops|(?:siamo )?spiacenti|ci dispiace|helaas|przepraszamy|niestety|tyvärr|üzgünüz|maaf|xin lỗi|"
    r"извините|к сожалению|увы|упс|(?:非常|很|十分)?抱歉|[对對]不起|哎呀|糟糕|不好意思|[啊哦噢呀]|"
    r"申し訳(?:ございません|ありません)が?|죄송합니다"
)
_ERROR = (
    r"http|error|fehler|erreur|erro|errore|fout|błąd|hata|ошибка|错误|錯誤|出错[了啦]|エラー|오류|에러|code|4(?:04|10)"
)
_PREFIX = rf"(?:\W|{_APOLOGY}|{_ERROR}){{0,12}}"

_PAGE_NOUN = (
    r"(?:web ?)?(?:page|article|post|story|content|document|file|resource|url|link|product|item|listing|video|thread|"
    r"topic)"
)
_YOU_REQUESTED = (
    r"(?:that |which )?you(?:'re|'ve| are| were| have)? (?:just )?(?:looking for|searching for|look for|requested|"
    r"asked for|wanted|want|seek|followed|entered|after|(?:trying|tried|attempting|attempted) to \w+)"
)
_SUBJECT = (
    rf"(?:(?:the|this|that|your) )?(?:(?:requested|specified) )?{_PAGE_NOUN}(?: (?:or|and) \w+)?"
    rf"(?: {_YOU_REQUESTED}| requested| /\S*)?"
)
_IS_GONE = (
    r"(?:(?:was|is) )?not found|(?:was|is)n't found|(?:can ?not|can't|could not|couldn't) be (?:found|located)|"
    r"(?:does not|doesn't) (?:seem to |appear to )?exist|no longer exists?|(?:is )?no longer (?:available|here)|"
    r"(?:is not|isn't) here|(?:is |has gone |seems to be )?missing|is gone|"
    r"(?:(?:has|(?:may|might) have) been|was) (?:moved,? or )?(?:removed|deleted|taken down)"
)
_IS_GONE_ENDING = (
    r"(?: (?:any ?more|here|on (?:this|our|the) \w+|at this \w+|by (?:its|the) \w+|"
    r"(?:or|and) (?:has|is|was|may|never|you)\b.*)"
    r"|, (?:or|had|renamed|please|sorry|but|it)\b.*){0,2}"
)
_NOTICES = (
    rf"{_SUBJECT} (?:either )?(?:{_IS_GONE}){_IS_GONE_ENDING}",
    rf"(?:the|this|that) (?:requested )?page(?: {_YOU_REQUESTED})? (?:is not|isn't) available{_IS_GONE_ENDING}",
    r"(?:we |i )?(?:just )?(?:can ?not|can't|could not|couldn't|(?:are |were )?unable to|did not|didn't) (?:seem to )?"
    rf"(?:find|locate) (?:{_SUBJECT}|what {_YOU_REQUESTED}){_IS_GONE_ENDING}",
    r"(?:there(?: is|'s) )?no such page|nothing was found at this location|"
    r"you've (?:reached|found) a page that (?:does not|doesn't) exist",
    r"(?:die |diese |der |dieser )?(?:von ihnen )?(?:\w+te )?(?:seite|artikel|inhalt|datei)(?:, die [^,]{1,30},)? "
    r"(?:(?:wurde|konnte|kann|ist) )?(?:leider )?(?:nicht (?:gefunden|(?:mehr )?vorhanden|mehr verfügbar)(?: werden)?|"
    r"(?:existiert|gibt es) (?:leider )?nicht(?: mehr)?|gelöscht|entfernt)(?: oder .*)?",
    r"(?:la |cette )?page(?: demandée| recherchée| que vous [\w' ]{1,25}?)? (?:(?:est )?introuvable|non trouvée|"
    r"inexistante|n'existe (?:pas|plus)|n'a pas (?:pu être|été) trouvée|a été supprimée|n'est plus disponible)"
    r"(?: ou .*)?",
    r"(?:la |esta |a |essa )?p[aá]gina(?: solicitada| richiesta| cercata| (?:que|che) [\w ]{1,30}?)? (?:ya |já )?"
    r"(?:no|não|non) (?:(?:fue |foi |è stata |se ha |se pudo |pôde ser |pode ser )?(?:encontra(?:da|do|r)|trovata)|"
    r"se encuentra|existe|esiste)(?: mais| più)?(?: (?:o|ou) .*)?",
    r"questa pagina non esiste(?: più)?|impossibile trovare la pagina.{0,30}|"
    r"(?:no (?:se ha podido|se pudo|se puede|hemos podido|pudimos|podemos) encontrar|no se encontró) "
    r"(?:la|esa|esta) página.{0,30}",
    r"(?:de |deze )?(?:opgevraagde |gevraagde )?pagina(?: die (?:u|je) \w+,?)? "
    r"(?:(?:is |werd |kan |kon )?(?:helaas )?niet (?:worden )?gevonden(?: worden)?|bestaat (?:helaas )?niet(?: meer)?)",
    r"(?:(?:запрашиваемая|запрошенная|такая|такой|эта|данная) (?:вами )?)?страниц[аы](?:, которую вы \w+,)? "
    r"(?:не найдена|(?:больше )?не существует|(?:была )?удалена|нет)(?: или .*)?|сторінк[уа] не знайден[оа]",
    r"nie znaleziono strony|strona nie (?:istnieje|została znaleziona)|stránka (?:nenalezena|nebyla nalezena)|"
    r"sidan (?:hittades inte|kunde inte hittas|finns inte)|siden (?:blev ikke fundet|ble ikke funnet)|"
    r"sivua ei löytynyt|"
    r"(?:aradığınız )?sayfa bulunamadı|halaman tidak ditemukan|không tìm thấy trang|ไม่พบหน้า\S{0,20}|"
    r"الصفحة غير موجودة|صفحه (?:پیدا|یافت) نشد|הדף לא נמצא|η σελίδα δεν βρέθηκε",
    r"(?:[您你]?[所要正在想]{0,3}(?:访问|訪問|查找|寻找|尋找|请求|請求|浏览|瀏覽|查看|找|指定)的|[该該此本]|"
    r"[这這][个個篇]|当前)?"
    r"(?:页面|頁面|网页|網頁|文章|内容|內容|资源|文件|帖子|主题|链接|地址|商品)"
    r"(?:可能|已经|已經|已|暂时|并|被|发布者|作者)*"
    r"(?:不存在|未找到|找不到|[没沒]有?找到|无法找到|删除|刪除|[丢走][失丢]|不[见見]|失效)[了啦]?(?:[或,，、].{0,40})?",
    r"(?:找不到|未找到|[没沒]有?找到|无法找到|無法找到)(?:[您你].{0,6}的|[该該此]|[这這][个個]|指定的)?"
    r"(?:页面|頁面|网页|網頁|文件)(?:[,，].{0,40})?",
    r"(?:お探しの|ご?指定(?:された|の)|アクセスされた|この)?(?:ページ|記事|ファイル)[はがを]?、?"
    r"(?:見つかりません|見つけることができません|存在しません|削除されました)(?:でした)?",
    r"(?:요청하신 |찾으시는 |해당 )?페이지[를가는] (?:찾을 수 없|존재하지 않|삭제되었)(?:습니다|음|어요)",
)
_NOTICE = re.compile(rf"{_PREFIX}(?:{'|'.join(_NOTICES)})(?:\W|{_ERROR})*")
# These count only in a title or a headline.
_ERROR_TITLE = re.compile(
    rf"{_PREFIX}(?:not found|nicht gefunden|introuvable|no encontrado|não encontrado|non trovato|niet gevonden|"
    rf"не найдено|"
    rf"未找到|410 gone|404 page|404\s?页面|file or directory not found|object not found)(?:\W|{_ERROR})*"
)
_STATUS = re.compile(rf"(?=.*404){_PREFIX}")


def is_not_found_message(phrase: str) -> bool:
    """Decide whether `phrase` says that a page is missing, and nothing else."""
    return len(phrase) <= _MAX_PHRASE_LENGTH and bool(_NOTICE.fullmatch(_normalise(phrase)))


def is_not_found_title(phrase: str) -> bool:
    """Decide whether `phrase`, as a title or a headline, says that the page is missing."""
    if len(phrase) > _MAX_PHRASE_LENGTH:
        return False
    normalised = _normalise(phrase)
    is_status = _STATUS.fullmatch(normalised) and any(
        map(str.isalpha, normalised)
    )  # a bare 404 may be a year or a room
    return bool(is_status or _ERROR_TITLE.fullmatch(normalised) or _NOTICE.fullmatch(normalised))


def _normalise(phrase: str) -> str:
    return phrase.lower().replace("’", "'")
