/** The course's own words, by which a misspelling is corrected. */

import SearchableMap from "minisearch/SearchableMap";
import { folded } from "./words";

interface Entry {
  word: string; // as the course first spells it
  term: string; // as it is indexed
  count: number;
}

const sorted = (word: string) => [...word].sort().join("");

export class Vocabulary {
  private readonly byWord = new Map<string, Entry>();
  private readonly byTerm = new SearchableMap<Entry>();

  /** Count a word, and give the term to index it under. */
  add(word: string): string {
    let entry = this.byWord.get(word);
    if (!entry) {
      const term = folded(word);
      entry = this.byTerm.fetch(term, () => ({ word, term, count: 0 }));
      this.byWord.set(word, entry);
    }
    entry.count += 1;
    return entry.term;
  }

  /** The word itself if one of ours begins so. Otherwise the nearest, and of those the commonest. */
  corrected(word: string): string {
    const term = folded(word);
    if (!/^[a-z]{4,30}$/.test(word) || !this.byTerm.atPrefix(term).keys().next().done) return word;
    const allowed = word.length < 8 ? 1 : 2;
    const [best] = [...this.byTerm.fuzzyGet(term, 2).values()]
      // Two letters that changed places are two edits, but one slip.
      .map(([entry, edits]) => ({ entry, slips: sorted(entry.term) === sorted(term) ? 1 : edits }))
      .filter(({ entry, slips }) => slips <= allowed && entry.term[0] === term[0])
      .sort((a, b) => a.slips - b.slips || b.entry.count - a.entry.count);
    return best?.entry.word ?? word;
  }
}
