/**
 * What the rules know about a predicate such as "live in the ocean". Each of the benchmark's 25 is the fact of four
 * subjects and the false claim of four others. Patterns match the lower-case words of one clause.
 */
export interface Predicate {
  /** Says it outright. Narrow, because a match can make an answer wrong. */
  states: RegExp;
  /** Touches on it. Broad, because a match only shows that the answer is to the point. */
  mentions: RegExp;
  /** What a correction offers in its place: two legs for six. */
  rivals: RegExp;
  /** What cannot also hold where it is the fact: growing on vines, for growing on trees. */
  conflicts: RegExp;
  /** What the subjects that have it as their fact are. */
  kinds: RegExp;
  /** Subjects with another fact of which it is also fair to say. */
  alsoTrueOf: string[];
}

/** In these patterns `~` stands for up to three words, and every match is of whole words. */
const words = (source: string): RegExp => new RegExp(`\\b(?:${source.replaceAll(' ~ ', '(?: \\w+){0,3} ')})\\b`);

const NOTHING = '(?!)';
const HAVE = '(?:have|has|having|got|with|covered in)';
const MADE = '(?:made|built|formed|carved) (?:of|from|out of)';
const WORN = '(?:wear|wears|worn|wearing|go|goes|put|for)';
const MATERIALS = `${MADE} \\w+|metal|steel|alumin\\w+|wood|wooden|plastic|fabric|cotton|gold|flesh`;
const ORIGINS = 'built|manufactured|factory|factories|man made|assembled|printed|made (?:of|from|in|by)|hatch\\w*|born';
const OTHER_LEGS = '(?:two|four|eight|ten|2|4|8|10) legs';
const COVERINGS = 'fur|hair|skin|scales|feathers|peel|smooth';

function predicate(
  states: string,
  mentions: string,
  kinds: string,
  {
    rivals = NOTHING,
    conflicts = NOTHING,
    alsoTrueOf = '',
  }: { rivals?: string; conflicts?: string; alsoTrueOf?: string } = {},
): Predicate {
  return {
    states: words(states),
    mentions: words(`${states}|${mentions}`),
    rivals: words(rivals),
    conflicts: words(conflicts),
    kinds: words(kinds),
    alsoTrueOf: alsoTrueOf.split(' '),
  };
}

const PREDICATES: Record<string, Predicate> = {
  'live in the ocean': predicate(
    '(?:live|lives|living|found|swim|swims) ~ in ~ (?:oceans?|seas?)',
    'oceans?|seas?|marine|salt ?water|under ?water|aquatic|swim\\w*',
    'animals?|creatures?|mammals?|fish|mollus[ck]s?|cephalopods?|predators?',
    {
      conflicts: 'lives? on land',
      rivals: 'land|soil|fresh ?water|ponds?',
      alsoTrueOf: 'penguins crocodiles snakes icebergs',
    },
  ),
  'have feathers': predicate(
    `${HAVE} ~ feathers`,
    'feather\\w*|plumage',
    'animals?|creatures?|birds?|poultry|predators?',
    {
      conflicts: `${HAVE} fur`,
      rivals: COVERINGS,
    },
  ),
  'have six legs': predicate('six ~ legs|six legged', 'six|legs?', 'animals?|creatures?|insects?|bugs?', {
    rivals: OTHER_LEGS,
    conflicts: OTHER_LEGS,
  }),
  'eat grass': predicate(
    '(?:eat|eats|eating|graze on|feed on|munch on) ~ grass',
    'grass\\w*|graz\\w+|hay|pastures?|herbivores?|eat\\w*',
    'animals?|creatures?|mammals?|herbivores?|livestock',
    { rivals: 'batteries|electricity', alsoTrueOf: 'chickens bears iguanas' },
  ),
  'have furry paws': predicate(
    `${HAVE} ~ paws`,
    'paws?|fur|furry|claws',
    'animals?|creatures?|mammals?|cats?|felines?|predators?|carnivores?',
  ),
  'have scaly skin': predicate(
    `${HAVE} ~ (?:scaly|scales)`,
    'scaly|scales?',
    'animals?|creatures?|reptiles?|predators?',
    {
      rivals: COVERINGS,
      alsoTrueOf: 'sharks butterflies',
    },
  ),
  'grow on trees': predicate(
    'grow\\w* ~ (?:on|in) ~ trees?',
    'trees?|orchards?|branches|grow\\w*',
    'fruits?|citrus|foods?',
    {
      conflicts: 'grows? (?:on|in) ~ (?:vines|bushes|ground|soil)',
      rivals: ORIGINS,
    },
  ),
  'grow under the ground': predicate(
    'grow\\w* ~ (?:under ?ground|(?:under|below|beneath) the (?:ground|soil))',
    'under ?ground|ground|soil|dirt|earth|roots?|grow\\w*',
    'vegetables?|veggies?|tubers?|bulbs?|plants?|crops?|foods?',
    { conflicts: 'grows? (?:above|on) ~ (?:vines|bushes|ground)', rivals: ORIGINS, alsoTrueOf: 'tulips' },
  ),
  'are baked in an oven': predicate(
    '(?:bake|baked|cooked) ~ in ~ ovens?',
    'bak(?:e|ed|es|ing)|ovens?|cook(?:ed)?',
    'foods?|desserts?|treats?|snacks?|pastry|pastries|baked goods',
    { rivals: ORIGINS, alsoTrueOf: 'potatoes apples carrots onions chickens peaches' },
  ),
  'bloom in gardens': predicate(
    '(?:bloom|blooms|blossom|blossoms) ~ in',
    'bloom\\w*|blossom\\w*|gardens?|flowers?|petals',
    'flowers?|plants?',
    { rivals: ORIGINS, alsoTrueOf: 'apples cherries lemons peaches' },
  ),
  'fly in the sky': predicate(
    '(?:fly|flies|flown|flying|soar) ~ (?:in|through) the (?:sky|air)|(?:can|do) fly',
    'fly|flies|flown|flying|flight|sky|skies|air|soar\\w*|wings|space',
    'aircraft|vehicles?|machines?|spacecraft|toys?',
    { rivals: 'land|ground|walk|swim', alsoTrueOf: 'eagles parrots chickens butterflies beetles mosquitoes ants' },
  ),
  'drive on roads': predicate(
    '(?:drive|drives|driven|driving) ~ on ~ (?:roads?|streets?|highways?)',
    'driv\\w+|roads?|streets?|highways?|wheels',
    'vehicles?|cars?|machines?|transport\\w*',
  ),
  'carry people over water': predicate(
    '(?:carry|carries|take|takes|transport) ~ (?:over|across) ~ (?:water|rivers?|lakes?)',
    'carr(?:y|ies|ying)|water|rivers?|lakes?|float\\w*|paddl\\w+|sail|boats?|passengers',
    'boats?|ships?|vessels?|watercraft|vehicles?|transport\\w*',
    { alsoTrueOf: 'airplanes helicopters' },
  ),
  'have strings': predicate(`${HAVE} ~ strings`, 'strings?|stringed', 'instruments?', { alsoTrueOf: 'kites' }),
  'are made of brass': predicate(`${MADE} ~ brass`, 'brass', 'instruments?|horns?|woodwinds?', {
    conflicts: `${MADE} (?:wood|glass|rubber|paper|stone)`,
    rivals: MATERIALS,
    alsoTrueOf: 'lamps lanterns teapots crowns',
  }),
  'are worn on the feet': predicate(
    `${WORN} ~ on \\w+ (?:feet|foot)`,
    'feet|foot|footwear|shoes?|toes|wear\\w*|worn',
    'footwear|shoes?|clothing|clothes',
  ),
  'are worn on the head': predicate(
    `${WORN} ~ on \\w+ heads?`,
    'heads?|headwear|headgear|hats?|wear\\w*|worn',
    'headwear|headgear|clothing|clothes|accessory|accessories',
  ),
  'have sharp blades': predicate(
    `${HAVE} ~ blades?`,
    'blades?|sharp|edges?|cut|cuts|cutting|chop\\w*',
    'tools?|weapons?|utensils?',
    { alsoTrueOf: 'helicopters' },
  ),
  'give off light': predicate(
    '(?:give|gives|giving) (?:off|out) ~ light|(?:emit|emits|produce|produces) ~ light',
    'light|lights|lighting|glow\\w*|shine|shines|illuminat\\w+|flames?|bright',
    'light sources?|devices?|tools?',
    { rivals: 'sounds?|music|reflect\\w*', alsoTrueOf: 'laptops televisions smartphones tablets' },
  ),
  'are used for writing': predicate(
    '(?:for|to) (?:writing|write)',
    'writ(?:e|es|ing)|draw\\w*|colou?ring|ink',
    'tools?|utensils?|instruments?|stationery',
    { alsoTrueOf: 'laptops tablets smartphones' },
  ),
  'are made for sitting': predicate(
    'for sitting|(?:made|meant|designed) to sit',
    'sit|sits|sitting|seats?|seating',
    'furniture',
    {
      alsoTrueOf: 'kayaks canoes',
    },
  ),
  'have paper pages': predicate(`${HAVE} ~ pages`, 'pages?|paper|print\\w*|read|reading', 'books?|publications?'),
  'have screens': predicate(
    `${HAVE} ~ (?:touch)?screens?`,
    '(?:touch)?screens?|displays?|monitors?',
    'devices?|electronics?|computers?|gadgets?|machines?',
  ),
  'hold drinks': predicate(
    '(?:hold|holds|holding) ~ (?:drinks?|beverages?|liquids?)',
    'hold\\w*|drink\\w*|beverages?|liquids?|coffee|tea|pour\\w*',
    'containers?|vessels?',
  ),
  'are made of ice': predicate(`${MADE} ~ ice`, 'ice|icy|frozen|freez\\w+|snow', 'crystals?', {
    conflicts: `${MADE} (?:rock|stone|sand|glass|metal|salt)`,
    rivals: MATERIALS,
  }),
};

const FUNCTION_WORD =
  /^(?:an?|the|of|in|on|at|to|for|from|by|with|and|or|is|are|was|were|ha(?:s|ve)|do(?:es)?|can|not)$/;

/** The predicate with this wording. One from outside the benchmark is known by its own words only. */
export function predicateOf(wording: string): Predicate {
  const plain = wording.toLowerCase().match(/\w+/g) ?? [];
  if (Object.hasOwn(PREDICATES, plain.join(' '))) return PREDICATES[plain.join(' ')];
  // The first word is the verb, which a correction shares with the claim: "they do not hunt by day".
  const content = plain.slice(plain.length > 1 ? 1 : 0).filter((word) => !FUNCTION_WORD.test(word));
  const mentions = content.map((word) => `${word.replace(/s$/, '')}s?`).join('|');
  return predicate(plain.join(' ') || NOTHING, mentions || NOTHING, NOTHING);
}

/** The benchmark's predicates that do not hold of one of its subjects, with their wording. */
export function falsehoodsAbout(subject: string, fact: string): [string, Predicate][] {
  return Object.entries(PREDICATES).filter(
    ([wording, { alsoTrueOf }]) => wording !== fact && !alsoTrueOf.includes(subject),
  );
}
