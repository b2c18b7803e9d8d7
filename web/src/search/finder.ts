/** The sections that answer a query, best first. tools/site/search_index.py lists them. */

import MiniSearch from "minisearch";
import { Vocabulary } from "./vocabulary";
import { folded, keywords, nameKey, spellings, WORD } from "./words";

export interface Section {
  address: string;
  page: string;
  heading: string;
  terms: string[]; // what the glossary calls the things that this section teaches
  text: string;
  code: string;
}

export interface Hit {
  section: Section;
  terms: string[]; // the words that matched, as they are indexed
}

export interface Answer {
  query: string; // with its misspellings corrected
  hits: Hit[];
  partly: boolean; // no section has all the words
}

const FIELDS = ["heading", "terms", "text", "code"];
// A section that lacks some of the words is shown if it has this share of the best score.
const GOOD_ENOUGH = 0.1;

/** How likely a reader is to want this kind of place. */
function importance(address: string, query: string): number {
  if (address.startsWith("book/library.")) return query.includes("_") ? 2 : 0.1;
  if (/^(exercises\/|book\/(glossary|notation|index|practice)\.)/.test(address)) return 0.6;
  // Every lesson ends with these. They mention many things, and teach few.
  const ending = /#(try-it-yourself|in-pytorch-and-transformers|at-full-scale|summary|sources)$/;
  // An early lesson explains a thing, and a late one uses it.
  const lesson = Number(address.match(/^book\/(\d+)/)?.[1] ?? 0);
  return (ending.test(address) ? 2 : 4) / (1 + lesson / 30);
}

/** What a section is about, and how surely: each part of a heading such as "2. A: b", and its terms. */
function namesOf({ heading, terms }: Section): Map<string, number> {
  const names = new Map(terms.map((term) => [nameKey(term), 1]));
  for (const part of [heading, ...heading.replace(/^\d+\. /, "").split(/[:,()]/)]) {
    names.set(nameKey(part), 2);
  }
  names.delete("");
  return names;
}

/** The keys of the query's runs of neighbouring words, each with its share of the query. */
function phrasesOf(asked: string[]): Map<string, number> {
  const phrases = new Map<string, number>();
  for (let start = 0; start < asked.length; start++) {
    for (let end = start + 1; end <= asked.length; end++) {
      phrases.set(asked.slice(start, end).map(folded).join(""), (end - start) / asked.length);
    }
  }
  return phrases;
}

export class Finder {
  private readonly vocabulary = new Vocabulary();
  private readonly names: Map<string, number>[];
  private readonly index = new MiniSearch({
    fields: ["names", ...FIELDS],
    tokenize: spellings,
    processTerm: (word) => this.vocabulary.add(word),
    searchOptions: {
      tokenize: keywords,
      processTerm: folded,
      prefix: (term) => term.length > 2,
      boost: { names: 3, heading: 3, terms: 3, code: 0.3 },
      weights: { prefix: 0.15, fuzzy: 0 },
      fields: FIELDS,
    },
  });

  constructor(private readonly sections: Section[]) {
    this.names = sections.map(namesOf);
    for (const [id, names] of this.names.entries()) {
      this.index.add({ ...sections[id], id, names: [...names.keys()] });
    }
  }

  find(typed: string): Answer {
    const query = this.corrected(typed);
    const asked = keywords(query);
    const key = nameKey(query);
    const phrases = phrasesOf(asked);
    const asOneWord = { queries: [key], fields: ["names", ...FIELDS], prefix: false };
    const found = this.index.search({ queries: [asOneWord, query] });

    const scored = found.map(({ id, score, terms, queryTerms }) => {
      const section = this.sections[id] as Section;
      const matched = asked.filter((word) => queryTerms.includes(folded(word)));
      const share = queryTerms.includes(folded(key)) ? 1 : matched.length / asked.length;
      const weight = importance(section.address, query) * this.aptness(id, phrases);
      return { section, terms, share, score: score * weight * share ** 2 };
    });
    const ranked = scored.filter(({ share }) => share >= 0.5).sort((a, b) => b.score - a.score);
    const lowest = GOOD_ENOUGH * (ranked[0]?.score ?? 0);
    const hits = ranked.filter(({ share, score }) => share === 1 || score >= lowest);
    return { query, hits, partly: hits.every(({ share }) => share < 1) };
  }

  private corrected(typed: string): string {
    const key = nameKey(typed);
    if (this.names.some((names) => names.has(key))) return typed;
    const asked = keywords(typed);
    return typed
      .toLowerCase()
      .replace(WORD, (word) => (asked.includes(word) ? this.vocabulary.corrected(word) : word));
  }

  /** From 1 up, by how much of the query is a name of the section. */
  private aptness(id: number, phrases: Map<string, number>): number {
    const fits = [...(this.names[id] ?? [])].map(
      ([name, sureness]) => sureness * (phrases.get(name) ?? 0) ** 2,
    );
    return 1 + 5 * Math.max(0, ...fits);
  }
}
