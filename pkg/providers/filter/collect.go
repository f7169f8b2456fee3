package filter

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

// PageSize is the largest page that all of the Describe calls allow.
const PageSize int32 = 1000

// Source is one Describe call, whose results are of type T.
type Source[T any] struct {
	// Page fetches the page at token, which is nil for the first.
	Page func(ctx context.Context, query Query, token *string) (items []T, next *string, err error)
	// Identify returns a result's ID and tags.
	Identify func(T) (id *string, tags []types.Tag)
}

// Collect returns everything that the selector matches, once each and in order of ID.
// If any page fails it returns nothing, since a part of the answer would read as resources having gone.
func (s Source[T]) Collect(ctx context.Context, selector Selector) ([]T, error) {
	found := map[string]T{}
	for _, query := range selector.queries {
		for token := (*string)(nil); ; {
			items, next, err := s.Page(ctx, query, token)
			if err != nil {
				return nil, err
			}
			for _, item := range items {
				if id, tags := s.Identify(item); aws.ToString(id) != "" && query.hasKeys(tags) {
					found[*id] = item
				}
			}
			if aws.ToString(next) == "" { // an empty page is not the end
				break
			}
			token = next
		}
	}
	items := make([]T, 0, len(found))
	for _, id := range slices.Sorted(maps.Keys(found)) {
		items = append(items, found[id])
	}
	return items, nil
}

// hasKeys confirms the tag keys that must exist. Not every implementation of the API ANDs filters that share a
// name, and one security group too many would be attached to every node. Patterns are left to EC2.
func (q Query) hasKeys(tags []types.Tag) bool {
	for _, f := range q.Filters {
		key := f.Values[0]
		if aws.ToString(f.Name) != tagKey || strings.ContainsAny(key, `*?\`) {
			continue
		}
		if !slices.ContainsFunc(tags, func(tag types.Tag) bool { return aws.ToString(tag.Key) == key }) {
			return false
		}
	}
	return true
}
