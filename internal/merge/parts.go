package merge

// Parts returns all that a rank consists of, so that it can be stored.
func (r Rank) Parts() (number int64, text string) { return r.number, r.text }

// RankOf returns the rank that has the given Parts.
func RankOf(number int64, text string) Rank { return Rank{number, text} }
