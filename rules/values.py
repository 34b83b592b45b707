"""The validated value types of a crawl file, other than units and patterns."""

import os
import re
import ssl
from collections.abc import Callable
from ipaddress import ip_network
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, PlainSerializer, PlainValidator, ValidationInfo

from silkline.model.addresses import Network
from silkline.model.postgres_urls import PASSWORD_HINT, libpq_url
from silkline.model.urls import Url, is_plain_host, parse, proxy_url
from silkline.rules.patterns import compile_regex
from silkline.rules.seeds import parse_seed

VARIABLE = re.compile(r"\$\{(\w+)}")


def as_list(value: object) -> object:
    """Wrap a single value in a list, so that it is accepted where a list is expected."""
    return value if isinstance(value, list) else [value]


def _whole_number(value: object) -> object:
    if isinstance(value, bool) or (isinstance(value, str) and not re.fullmatch(r"\s*-?\d[\d_]*\s*", value)):
        raise ValueError(f'"{value}" is not a whole number. Write digits alone, such as 1000.')
    return value


def _domain(text: str) -> str:
    url = parse(text if "://" in text else f"http://{text.removeprefix('*').removeprefix('.')}")
    if url is None or not is_plain_host(url.host):
        raise ValueError(f'"{text}" is not a domain. Write one such as example.com.')
    if url.path != "/" or not url.origin.endswith(url.host):
        raise ValueError(f'"{text}" is more than a domain. Did you mean "{url.host}"? Rules can narrow it further.')
    return url.site


def _address_range(value: object) -> Network:
    try:
        return ip_network(str(value), strict=False)
    except ValueError:
        raise ValueError(f'"{value}" is not an IP address or range. Write one such as 10.0.0.0/8.') from None


def _url(value: object) -> Url:
    if not isinstance(value, str):
        raise ValueError("expected a URL.")
    if re.fullmatch(r"[^:]*\.(txt|csv|tsv|lst)", value, re.I) and not re.match(r"[\w-]+\.[\w.-]+/", value):
        raise ValueError(f'"{value}" looks like a file. Did you mean {{file: {value}}}?')
    return parse_seed(value)


def _resolve_path(path: Path, info: ValidationInfo) -> Path:
    folder: Path = (info.context or {}).get("folder", Path())
    return folder / path.expanduser()


def from_environment(text: str) -> str:
    """Replace each `${NAME}` with that environment variable. Raises ValueError if one is unset."""

    def value(variable: re.Match[str]) -> str:
        if variable[1] not in os.environ:
            raise ValueError(f"the environment variable {variable[1]} is not set.")
        return os.environ[variable[1]]

    return VARIABLE.sub(value, text)


def expand_variables(value: Any) -> Any:
    """Apply `from_environment` to the strings at any depth of `value`."""
    if isinstance(value, dict):
        return {key: expand_variables(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [expand_variables(inner) for inner in value]
    return from_environment(value) if isinstance(value, str) else value


def _setting_name(name: str) -> str:
    if name != (capitals := re.sub(r"\W", "_", name.upper())):
        raise ValueError(f'a setting\'s name is written in capitals. Did you mean "{capitals}"?')
    return name


def _setting_value(value: Any, info: ValidationInfo) -> Any:
    if not (info.context or {}).get("fetching", True):
        return value
    if isinstance(value, dict):  # a feed's URI is a key, and may hold a password
        value = {from_environment(key): inner for key, inner in value.items()}
    return expand_variables(value)


def _secret(check: Callable[[str], str]) -> AfterValidator:
    """Return a validator that expands `${NAME}` and applies `check`. Commands that fetch nothing skip the expansion."""

    def validate(text: str, info: ValidationInfo) -> str:
        needed = (info.context or {}).get("fetching", True)
        return check(from_environment(text)) if needed or not VARIABLE.search(text) else text

    return AfterValidator(validate)


def _reject_unbraced_variable(text: str) -> str:
    if text.startswith("$") and text[1:] in os.environ:
        raise ValueError(f"to read the environment, write ${{{text[1:]}}}.")
    return text


def _header_name(text: str) -> str:
    if not re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", text, re.A):
        raise ValueError(f'"{text}" is not a header name.')
    if text.lower() == "user-agent":
        raise ValueError("set this as politeness.user_agent, so that robots rules are matched by it.")
    if text.lower() in ("host", "content-length", "transfer-encoding", "connection"):
        raise ValueError(f"the {text} header cannot be set.")
    return text.title()


def _header_value(text: str) -> str:
    if not text.strip().isprintable():
        raise ValueError("a header's value must be one line, without control codes.")
    return text.strip()


def _proxy(text: str) -> str:
    if url := proxy_url(text):
        return url
    raise ValueError("a proxy is an http or https URL, such as http://proxy.example.com:3128.")


def _link_store(text: str) -> str:
    if not (re.fullmatch(r"sqlite:///.+", text.strip()) or libpq_url(text.strip())):
        raise ValueError(
            f"expected a URL such as postgresql://user:password@host/database, or sqlite:///FILE. {PASSWORD_HINT}"
        )
    return text.strip()


def _page_store(text: str) -> str:
    url = text.strip().removeprefix("opensearch+")
    if parse(url) is None or not re.fullmatch(r"https?://(?:[^/?#@]*@)?[^@?#]*", url):
        raise ValueError(
            "expected a URL such as https://user:password@host:9200, or opensearch+https://host:9200 for OpenSearch. "
            + PASSWORD_HINT
        )
    return text.strip()


def _certificates(path: Path) -> Path:
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(path)
    except ssl.SSLError:
        raise ValueError(f"{path} holds no certificate in PEM format.") from None
    except OSError as error:
        raise ValueError(f"{path} cannot be read: {error.strerror}.") from None
    return path


def _css(text: str) -> str:
    from selectolax.lexbor import LexborHTMLParser, SelectolaxError

    if scrapy_style := re.fullmatch(r"(.*?)\s*::(?:text|attr\((.*)\))", text):
        attr = f", attr: {scrapy_style[2]}" if scrapy_style[2] else ""
        raise ValueError(f"\"{text}\" is not plain CSS. Did you mean {{css: '{scrapy_style[1]}'{attr}}}?")
    try:
        LexborHTMLParser("").css_first(text)
    except SelectolaxError:
        raise ValueError(f'"{text}" is not a CSS selector. Write one such as "article .byline".') from None
    return text


def _xpath(text: str) -> str:
    from lxml import etree

    try:
        etree.XPath(text)(etree.Element("html"))
    except etree.XPathError as error:
        raise ValueError(f'"{text}" is not XPath 1.0: {error}. Write one such as "//h1".') from None
    return text


def _text_pattern(text: str) -> str:
    return compile_regex(text).pattern


def _phrase(text: str) -> str:
    if not re.search(r"\w", text):
        raise ValueError(f'"{text}" has no letter or digit in it.')
    return " ".join(text.split())


def _language_tag(value: object) -> str:
    from babel import Locale

    tag = "no" if value is False else str(value).strip()  # YAML reads the code for Norwegian as false
    code = re.fullmatch(r"([A-Za-z]{2,3})([-_][A-Za-z0-9]{2,8})*", tag)
    if not code or code[1].lower() not in Locale("en").languages:
        raise ValueError(f'"{value}" is not a language code. Write one such as en, zh or pt-BR.')
    return tag


Phrase = Annotated[str, AfterValidator(_phrase)]
LanguageTag = Annotated[str, BeforeValidator(_language_tag)]
Count = Annotated[int, BeforeValidator(_whole_number), Field(ge=0, le=10**12)]
Domain = Annotated[str, AfterValidator(_domain)]
AddressRange = Annotated[Any, PlainValidator(_address_range), PlainSerializer(str)]
WebUrl = Annotated[Url, PlainValidator(_url), PlainSerializer(lambda url: url.href)]
LocalPath = Annotated[Path, AfterValidator(_resolve_path), PlainSerializer(lambda path: path.name)]
HeaderName = Annotated[str, AfterValidator(_header_name)]
HeaderValue = Annotated[str, _secret(_header_value)]
Secret = Annotated[str, AfterValidator(_reject_unbraced_variable), _secret(str)]
Proxy = Annotated[str, _secret(_proxy)]
CaFile = Annotated[LocalPath, AfterValidator(_certificates)]
STORE_CHECKS = {"links": _link_store, "pages": _page_store, "api_key": _header_value}
LinkStoreUrl = Annotated[str, _secret(_link_store)]
PageStoreUrl = Annotated[str, _secret(_page_store)]
SettingName = Annotated[str, AfterValidator(_setting_name)]
SettingValue = Annotated[Any, AfterValidator(_setting_value)]
Css = Annotated[str, AfterValidator(_css)]
XPath = Annotated[str, AfterValidator(_xpath)]
TextPattern = Annotated[str, AfterValidator(_text_pattern)]
