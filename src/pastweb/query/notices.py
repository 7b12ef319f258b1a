"""The common wordings by which a page says that it is missing, parked, or a bot check."""

import re
from collections.abc import Iterable
from itertools import accumulate
from typing import Literal

from pastweb.query.likeness import PROSE_LINE_CHARS
from pastweb.text.render import Rendering

Notice = Literal["soft 404", "parked", "bot check"]

_SHORT_PAGE_CHARS = 1_000
_NOTICE_PAGE_CHARS = 3_000
"""Room for a notice and a site's menus. A longer page is judged by its title alone."""
_MENUS_PAGE_CHARS = 12_000
_NOTICE_LINE_CHARS = 200
_OPENING_LINES = 5
"""A challenge comes first; the same words further down belong to a form."""

# Patterns are matched against lower-case text, and compiled on first use.
_MISSING = (
    r"(?:the |this |that )?(?:requested )?(?:page|file|article|document|content|resource|url|post|site)"
    r"(?: you(?:'re| are| were)? (?:looking for|requested)| \S*/\S*)? (?:was |is |has been |could |can)?"
    r"(?:not (?:be )?found|(?:n't|'t) be found|does(?: not|n't) exist|no longer (?:exists|available))"
    r"|(?:we )?(?:can't|cannot|couldn't|could not) (?:seem to )?find (?:the|that|this) page"
    r"|(?:die )?(?:angeforderte )?seite (?:wurde |konnte )?(?:leider )?nicht gefunden"
    r"|(?:cette |la )?page (?:demandée )?(?:non trouvée|(?:est )?introuvable|n'existe (?:pas|plus))"
    r"|p[áa]gina (?:no encontrada|não encontrada|non trovata|niet gevonden)"
    r"|no se (?:ha encontrado|encontró) la página"
    r"|nie znaleziono strony|strona nie (?:istnieje|została znaleziona)"
    r"|sidan (?:kunde inte hittas|hittades inte)"
    r"|sayfa bulunamadı|страница не найдена|сторінку не знайдено|الصفحة غير موجودة"
    r"|(?:お探しの|指定された)?ページ[がは]見つかりません(?:でした)?|(?:您访问的)?[页頁]面(?:不存在|未找到)|找不到[网網]?[页頁]面?"
    r"|페이지를 찾을 수 없습니다"
)
_APOLOGY = (
    r"(?:(?:oops|whoops|(?:we're |we are )?sorry|but|error|http|404|410|fehler|erreur|ошибка|抱歉)\W*)*"
)
_ERROR_CODE = (
    r"(?:(?:http )?error|fehler|erreur|erro|errore|ошибка)\W*404|404(?: error)?|(?:404\W*)?not found"
)
_PARKED = (
    r"(?:buy|purchase|inquire about|make an offer on) this domain"
    r"|(?:this|the) domain(?: name)?(?: \S+\.\w+)?"
    r" (?:(?:is|may be) (?:for sale|parked|available for (?:sale|purchase))|has expired)"
    r"|[\w.-]+\.[a-z]{2,} (?:is|may be) for sale|domain(?: name)? (?:is )?for sale|parked (?:domain|free)"
    r"|this (?:web ?)?(?:page|site) is parked|this website is for sale"
    r"|diese domain (?:steht zum verkauf|kaufen|kann gekauft werden|ist geparkt)"
    r"|ce (?:nom de )?domaine est (?:à vendre|en vente)"
    r"|este dom[ií]nio (?:está (?:en venta|a la venta|à venda)|se vende)"
    r"|questo dominio è in vendita|(?:dit domein|deze domeinnaam) is te koop|(?:этот )?домен прода[её]тся"
    r"|このドメインは(?:販売中|売り出し中)|(?:此|该|本)域名(?:正在)?(?:出售|转让)"
)
_CHALLENGE = (
    r"(?:please )?(?:verify(?:ing)?|confirm|prove) (?:that )?you(?:'re| are)"
    r" (?:a )?(?:human|person|not a (?:ro)?bot)"
    r"|are you a (?:robot|human)\?|checking (?:your browser|if the site connection is secure)"
    r"|(?:please )?(?:complete|solve) the (?:security check|captcha) to (?:access|continue)"
    r"|enable javascript and cookies to continue|please enable js and disable any ad blocker"
    r"|our systems have detected unusual traffic|request unsuccessful\. incapsula"
    r"|sorry, you have been blocked"
    r"|(?:bitte )?bestätigen sie, dass sie (?:ein mensch|kein roboter) sind"
    r"|(?:vérifiez|confirmez) que vous (?:êtes (?:un )?humain|n'êtes pas un robot)"
    r"|(?:verifi(?:ca|que)|confirm[ae]) que (?:eres|usted es|você é) (?:un ser |un |um )?humano"
    r"|подтвердите, что (?:вы не робот|вы человек|запросы отправляли вы)|人間であることを確認|请完成安全验证"
)
_CHALLENGE_TITLE = (
    r"just a moment|attention required|robot check|human verification|pardon our interruption|ddos-guard"
    r"|access to this page has been denied|vercel security checkpoint|making sure you're not a bot"
)


def has_long_prose(lines: Iterable[str]) -> bool:
    sizes = accumulate(len(line) for line in lines if len(line) > PROSE_LINE_CHARS)
    return any(size > _SHORT_PAGE_CHARS for size in sizes)


def notice_in(rendering: Rendering) -> Notice | None:
    """A page is a notice when it has little prose, and its title or one of its lines opens by saying so."""
    if len(rendering.text) > _MENUS_PAGE_CHARS:
        return None
    lines = rendering.text.lower().replace("’", "'").split("\n")
    if has_long_prose(lines):
        return None
    titles = re.split(r" [-|–—·:»]+ |: ", rendering.title.lower().replace("’", "'"))
    if len(rendering.text) > _NOTICE_PAGE_CHARS:
        lines = []
    is_short = len(rendering.text) <= _SHORT_PAGE_CHARS
    sentences = [part for line in lines for part in re.split(r"(?<=[.!?]) ", line)]

    def says(pattern: str, parts: list[str]) -> bool:
        return any(re.match(rf"\W*(?:{pattern})", part[:_NOTICE_LINE_CHARS]) for part in parts)

    if is_short and (
        says(_CHALLENGE, titles + lines[:_OPENING_LINES]) or says(rf"(?:{_CHALLENGE_TITLE})\W*$", titles)
    ):
        return "bot check"
    if says(_PARKED, titles + sentences):
        return "parked"
    missing = rf"{_APOLOGY}(?:{_MISSING})"
    if (
        says(rf"(?:{missing}|{_ERROR_CODE})\W*(?:404\W*)?$", titles + lines[:1] * is_short)
        or says(rf"{missing}(?: on this (?:server|site))?\W*$", lines)
        or (is_short and says(missing, sentences))
    ):
        return "soft 404"
    return None
