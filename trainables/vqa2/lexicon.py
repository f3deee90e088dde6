"""The word lists by which `negation` tells a question's subject from its predicate."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


BE = _words("is are was were")
HAVE = _words("has have had")
MODALS = _words("do does did can could will would should")
AUXILIARIES = BE | HAVE | MODALS

PRONOUNS = _words("it he she they you we i")
DEMONSTRATIVES = _words("this that these those")
ARTICLES = _words("a an the")
POSSESSIVES = _words("his her its their my your our")
NUMBERS = _words("one two three four five six seven eight nine ten eleven twelve")
DETERMINERS = ARTICLES | DEMONSTRATIVES | POSSESSIVES | _words("any some each every another")

# After "there", these take "not": "Is there not enough food?", never "no enough food".
AMOUNTS = NUMBERS | _words("""
    the more less fewer only at enough many much several multiple lots plenty over under about
    around exactly almost just too still also likely probably currently really actually going
    supposed be been to both all another various numerous few appear seem look need this that quite
""")
# So do these after "there a": "not a lot of snow".
QUANTITY_NOUNS = _words("lot few couple bit little bunch great good large")

PREPOSITIONS = _words("""
    in on at near under over above below behind beside inside outside next from for with by to into
    onto between against across along around through underneath beneath atop within towards toward
    like as during after before about of off out up down
""")

# These start a predicate wherever they follow a noun.
ADVERBS = _words("""
    too very still just already also really so more most mostly almost always usually often ever
    currently probably likely recently fully completely partially partly mainly primarily entirely
    well newly freshly properly correctly easily typically normally generally commonly actually
    fairly quite relatively somewhat slightly brightly neatly heavily highly safely less only truly
""")

ADJECTIVES = _words("""
    able afraid alive alone angry appropriate asleep awake aware bad bald bare big bigger black
    blue blurry bright brown busy calm capable clean clear close closer cloudy cold comfortable
    cool dangerous dark darker dead deep different dirty dry easy edible empty equal essential far
    fast fat female flat free fresh friendly full good gray green grey happy hard healthy heavy
    high higher hot hungry identical important large larger legal light little long longer low
    lower male messy modern native natural neat new nice normal old older open orange pink popular
    proud purple ready real red rich ripe round sad safe short shorter similar small smaller smooth
    soft straight suitable sunny sweet tall taller thick thin tidy typical upside visible warm wet
    white wide wild yellow young younger
""")
# Nouns that head a predicate without an article: "Is this part of a set?".
PREDICATE_NOUNS = _words("part members half")
MASS_NOUNS = _words("food water weather art equipment furniture gear meat cheese event")
# These may qualify an adjective: "dark blue".
SHADES = _words("dark bright pure solid straight")
ALSO_NOUNS = _words("light orange")

IRREGULAR_PARTICIPLES = _words("""
    been bent bitten blown born bought broken brought built caught cut done drawn driven drunk
    eaten fallen fed flown found frozen given gone got grown had held hidden hit hung hurt kept
    known laid left lit lost made meant put ridden run seen set shaken shorn shot shown shut sold
    spent stuck sunk swung taken thrown torn used won worn written
""")
NOT_PARTICIPLES = _words("bed red shed sled speed breed seed weed feed steed moped hundred united")

NOUNS_IN_ING = _words("""
    building ceiling clothing painting morning evening string spring during living dining parking
    lighting icing frosting topping dressing railing awning bedding wedding flooring siding king
    ring wing swing thing duckling sibling pudding earring dumpling stuffing landscaping
""")
# Before these, a word in -ing describes a thing: "the cutting board".
COMPOUND_HEADS = _words("board room lot meter area table machine pool gear slope utensil")

# Base forms that are hardly ever nouns, then those that often are.
CLEAR_VERBS = _words("""
    have be look seem appear need want contain belong know see eat wear feel think get make go
    enjoy live like take keep come hold give say tell believe consider require indicate include
    provide serve allow prefer expect exist become bring carry sell buy find hear own grow sit
    reach lose happen resemble depict represent offer speak understand do
""")
VERBS = _words("""
    use work love match show play fit ride run fly stop walk drive hit catch fall land face stand
    read smell taste touch hurt cook cut put pick throw win score break swim jump float open close
    move turn travel help cast call drink sleep cross park pass wash shave brush care cost count
    cover climb bite kick lay lead leave lie miss pay point pull push rain snow start stay swing
    surf ski skate smile shine sink support wave weigh watch write produce protect feed fill finish
    flush hang lift melt mean hate operate order reflect share suggest survive transport try visit
    block burn cause change crash dress end enter follow light listen look arrive attract bake
    bloom breathe build clean curve decorate display function graze hide identify kill learn let
    paint pose prepare receive seat set step stick talk tie wait accept accommodate add
    advertise aid
""")
