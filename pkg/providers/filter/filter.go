// Package filter turns selector terms into as few EC2 Describe requests as will answer them.
// Subnets, security groups, images and capacity reservations all go through it.
package filter

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

const (
	// maxValues is the number of filter values that EC2 takes in one request.
	maxValues = 200
	// anyValue, as the whole of a tag's value, asks only that the key exist.
	anyValue = "*"
	tagKey   = "tag-key"
)

// Fields maps the names of EC2 filters, such as "group-id", to values. An empty value counts as absent.
type Fields map[string]string

// Term matches the resources that have all of its fields and tags. One with neither matches nothing.
type Term struct {
	Fields Fields
	Tags   map[string]string
	// Owners narrows a search for images, which EC2 takes beside the filters.
	Owners []string
}

// Query is one request.
type Query struct {
	Filters []types.Filter
	Owners  []string
}

// Selector is the canonical form of a list of terms: it matches the union of its queries' results.
type Selector struct {
	queries []Query
	key     string
}

// Key is the same for two selectors exactly when they have the same terms, in any order and however often.
func (s Selector) Key() string { return s.key }

// New builds the selector for terms. Every query also requires the fields in always.
//
// Terms that name a single field, such as an ID, share a request, since EC2 ORs the values of one filter.
// Every other term needs its own, since EC2 ANDs separate filters.
func New(terms []Term, always Fields) Selector {
	common := always.filters()
	queries := map[string]Query{}
	add := func(owners []string, filters ...types.Filter) {
		query := Query{Filters: slices.Concat(filters, common), Owners: owners}
		queries[query.key()] = query
	}

	type list struct {
		name           string
		owners, values []string
	}
	lists := map[string]list{}
	for _, term := range terms {
		owners, fields := sortedSet(term.Owners), term.Fields.filters()
		switch {
		case len(term.Tags) > 0 || len(fields) > 1:
			add(owners, append(fields, tagFilters(term.Tags)...)...)
		case len(fields) == 1:
			name := aws.ToString(fields[0].Name)
			key := fmt.Sprintf("%q%q", name, owners)
			lists[key] = list{name, owners, append(lists[key].values, fields[0].Values...)}
		}
	}
	for _, l := range lists {
		for values := range slices.Chunk(sortedSet(l.values), maxValues-len(common)) {
			add(l.owners, newFilter(l.name, values...))
		}
	}

	keys := slices.Sorted(maps.Keys(queries))
	selector := Selector{key: strings.Join(keys, "\n")}
	for _, key := range keys {
		selector.queries = append(selector.queries, queries[key])
	}
	return selector
}

func (f Fields) filters() []types.Filter {
	var filters []types.Filter
	for _, name := range slices.Sorted(maps.Keys(f)) {
		if f[name] != "" {
			filters = append(filters, newFilter(name, f[name]))
		}
	}
	return filters
}

// tagFilters gives each key that must exist a filter of its own: as values of one filter, any of them would do.
func tagFilters(tags map[string]string) []types.Filter {
	var filters []types.Filter
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		if tags[key] == anyValue {
			filters = append(filters, newFilter(tagKey, key))
		} else {
			filters = append(filters, newFilter("tag:"+key, tags[key]))
		}
	}
	return filters
}

// key quotes every string, so that no value can pass for a separator.
func (q Query) key() string {
	var key strings.Builder
	for _, f := range q.Filters {
		fmt.Fprintf(&key, "%q%q", aws.ToString(f.Name), f.Values)
	}
	fmt.Fprintf(&key, "%q", q.Owners)
	return key.String()
}

func newFilter(name string, values ...string) types.Filter {
	return types.Filter{Name: aws.String(name), Values: values}
}

func sortedSet(values []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(values)))
}
