from harness import keyphrase_languages, oai_cases


def test_keyphrase_languages_agree_with_depositors_tags(real_data):
    records = keyphrase_languages.tagged_records(real_data)
    assert len(records) == 58
    assert keyphrase_languages.f1("theses", records) >= keyphrase_languages.TARGET


def test_hard_oai_records_need_no_settings(real_data, tmp_path):
    faults = oai_cases.judge(tmp_path, real_data)
    assert sum(not wrong for wrong in faults.values()) >= oai_cases.TARGET, faults
