package sink

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/parkalake/parka/internal/errs"
)

// router gives each topic its table.
type router struct {
	location string
	// topics matches whole names. It may be nil.
	topics *regexp.Regexp
}

var (
	blanks    = regexp.MustCompile(`\{(topic|[0-9]+)\}`)
	forbidden = regexp.MustCompile(`[^A-Za-z0-9_]`)
)

func newRouter(location string, topics *regexp.Regexp) (r router, err error) {
	r.location = location
	if topics != nil {
		if r.topics, err = regexp.Compile(`^(?:` + topics.String() + `)$`); err != nil {
			return r, errs.New(errs.ErrInvalid, "the topics' pattern: %w", err)
		}
	}
	for _, blank := range blanks.FindAllStringSubmatch(location, -1) {
		if group, err := strconv.Atoi(blank[1]); blank[1] != "topic" && (err != nil || topics == nil || group > topics.NumSubexp()) {
			return r, errs.New(errs.ErrInvalid, "%s in %s names no group of a pattern of topics", blank[0], location)
		}
	}
	return r, nil
}

func (r router) varies() bool { return blanks.MatchString(r.location) }

// locate returns "" for a topic that is not wanted.
func (r router) locate(topic string) (string, error) {
	return r.fill(topic, func(name string) string { return forbidden.ReplaceAllString(name, "_") })
}

// collide reports whether two topics that have the same table were meant to have one each.
func (r router) collide(a, b string) bool {
	first, _ := r.fill(a, strconv.Quote) // both have been located
	second, _ := r.fill(b, strconv.Quote)
	return first != second || strings.Contains(r.location, "{topic}")
}

func (r router) fill(topic string, spell func(string) string) (location string, err error) {
	short := topic[strings.LastIndexByte(topic, '/')+1:]
	var groups []string
	if r.topics != nil {
		if groups = r.topics.FindStringSubmatch(short); groups == nil {
			groups = r.topics.FindStringSubmatch(topic)
		}
		if groups == nil {
			return "", nil
		}
	}
	location = blanks.ReplaceAllStringFunc(r.location, func(blank string) string {
		name := short
		if group, notNumber := strconv.Atoi(blank[1 : len(blank)-1]); notNumber == nil {
			name = groups[group]
		}
		if name == "" {
			err = errs.New(errs.ErrInvalid, "topic %q leaves %s in %s empty", topic, blank, r.location)
		}
		return spell(name)
	})
	return location, err
}
