from pastweb.text.tracking_ids import ids_in


def test_ids_are_found_as_sites_write_them():
    source = """<script src="https://tags.test/gtag/js?id=G-AB12CD34EF"></script><script>
    _gaq.push(['_setAccount', 'UA-5550001-2']); load(window, 'GTM-WXYZ'); gtag('config', 'AW-123456789');
    fbq('init', '123456789012345'); google_ad_client = "ca-pub-1234567890123456";
    ga("UA-5550001-2")</script>"""
    google = ["G-AB12CD34EF", "UA-5550001-2", "GTM-WXYZ", "AW-123456789", "pub-1234567890123456"]
    assert ids_in(source) == [*google, "123456789012345"]


def test_placeholders_and_parts_of_other_words_are_no_ids():
    assert ids_in("UA-XXXXX-Y G-XXXXXXXXXX GTM-XXXXXXX IMG-20240301 AQUA-123456 X-UA-Compatible") == []
