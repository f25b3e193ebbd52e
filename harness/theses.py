"""Made-up abstracts on one subject in several languages, and records that hold them."""

from kpcorpus.builders.cleaning import clean
from kpcorpus.builders.cleaning.habits.traits import NO_HABITS
from kpcorpus.config.recipes import recipe_named
from kpcorpus.records import Record, Subject, Text

ABSTRACTS = {
    "en": "This thesis examines how beaver dams change the water quality of rivers in Bengal and "
    "Canada. We followed twelve streams for three winters with the WETLAB sensor, and found that "
    "ponds hold back most of the sediment. The results support the ideas of Ada Quillfeather.",
    "fr": "Cette thèse examine comment les barrages de castors modifient la qualité de l’eau au "
    "Bengale et au Canada. Nous avons suivi douze ruisseaux pendant trois hivers avec le capteur "
    "WETLAB. Les résultats confirment les idées défendues par Ada Quillfeather.",
    "de": "Diese Arbeit untersucht, wie Biberdämme die Wasserqualität von Flüssen verändern. Wir "
    "haben zwölf Bäche über drei Winter beobachtet und festgestellt, dass die Teiche den größten "
    "Teil der Sedimente zurückhalten.",
    "es": "Esta tesis examina cómo las presas de los castores cambian la calidad del agua de los "
    "ríos. Seguimos doce arroyos durante tres inviernos y encontramos que los estanques retienen "
    "la mayor parte de los sedimentos.",
    "pt": "Esta tese examina como as barragens dos castores alteram a qualidade da água dos rios. "
    "Acompanhamos doze riachos durante três invernos e verificamos que as lagoas retêm a maior "
    "parte dos sedimentos.",
    "ru": "В работе рассматривается, как бобровые плотины меняют качество воды в реках. Мы "
    "наблюдали за двенадцатью ручьями в течение трёх зим и обнаружили, что пруды задерживают "
    "большую часть наносов.",
    "zh": "本文研究河狸水坝如何改变河流的水质。我们在三个冬季观察了十二条溪流，"
    "发现池塘截留了大部分泥沙，并且下游的鱼类数量明显增加。",
    "et": "Käesolev töö uurib, kuidas kopratammid muudavad jõgede vee kvaliteeti. Jälgisime "
    "kaheteistkümmet oja kolme talve jooksul ning leidsime, et tiigid peavad kinni suurema osa "
    "setetest.",
}
KEYPHRASES = {
    "en": ["drinking water", "river ecology", "wildlife management"],
    "fr": ["eau potable", "écologie des rivières", "gestion de la faune"],
    "de": ["Trinkwasser", "Ökologie der Flüsse", "Schutz wilder Tiere"],
    "es": ["abastecimiento de agua", "ecología de los ríos", "gestión de la fauna"],
    "pt": ["água potável", "ecologia dos rios", "gestão da vida selvagem"],
    "ru": ["питьевая вода", "экология рек", "охрана животных"],
    "zh": ["饮用水", "河流生态", "野生动物管理"],
    "et": ["joogivesi", "jõgede ökoloogia", "ulukite kaitse"],
}
EN, FR = ABSTRACTS["en"], ABSTRACTS["fr"]


def clean_one(record, recipe="theses", separator=None, habits=NO_HABITS):
    [result] = clean([record], recipe_named(recipe), separator, habits)
    if isinstance(result, Exception):
        raise result
    return result


def cleaned(descriptions=(EN,), subjects=(), separator=None, titles=(), **fields):
    """Clean a record whose fields are given as strings, or whole where they need a tag or role."""
    record = Record(
        titles=tuple(Text(text) if isinstance(text, str) else text for text in titles),
        descriptions=tuple(Text(text) if isinstance(text, str) else text for text in descriptions),
        subjects=tuple(Subject(text) if isinstance(text, str) else text for text in subjects),
        **fields,
    )
    return clean_one(record, separator=separator)


def abstracts_of(result):
    return {row.language: row.abstract for row in result.rows}


def keyphrases_of(result):
    return {row.language: [phrase.text for phrase in row.keyphrases] for row in result.rows}


def removals(result, field="keyphrase"):
    return [change.rule for change in result.changes if change.field == field and not change.after]
