// Package ec2tags turns maps into EC2's tag lists.
package ec2tags

import (
	"maps"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

// Sorted lists tags by key, so that equal maps give equal requests.
func Sorted(tags map[string]string) []types.Tag {
	list := make([]types.Tag, 0, len(tags))
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		list = append(list, types.Tag{Key: new(key), Value: new(tags[key])})
	}
	return list
}

// For gives each kind of resource the same tags.
func For(tags map[string]string, kinds ...types.ResourceType) []types.TagSpecification {
	list := Sorted(tags)
	specs := make([]types.TagSpecification, len(kinds))
	for i, kind := range kinds {
		specs[i] = types.TagSpecification{ResourceType: kind, Tags: list}
	}
	return specs
}
