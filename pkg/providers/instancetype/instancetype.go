// Package instancetype keeps the catalog of a region's instance types and the zones that sell them.
package instancetype

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"golang.org/x/sync/errgroup"

	"github.com/karpenter-tenon/tenon/pkg/model/node"
)

// Provider publishes the catalog.
type Provider struct {
	ec2     *ec2.Client
	catalog atomic.Pointer[node.Catalog]
}

// New returns a provider that has no catalog until it is refreshed.
func New(client *ec2.Client) *Provider {
	return &Provider{ec2: client}
}

// Catalog returns the last good catalog, or nil before the first.
func (p *Provider) Catalog() *node.Catalog {
	return p.catalog.Load()
}

// Refresh reads the catalog from EC2. After an error, the last good one stands.
func (p *Provider) Refresh(ctx context.Context) error {
	var (
		infos []types.InstanceTypeInfo
		zones map[string][]string
	)
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) { infos, err = p.describeTypes(ctx); return err })
	group.Go(func() (err error) { zones, err = p.describeZones(ctx); return err })
	if err := group.Wait(); err != nil {
		return err
	}
	fresh := FromSDK(infos, zones)
	if len(fresh.Machines) == 0 {
		return errors.New("EC2 listed no instance types")
	}
	if len(zones) == 0 {
		return errors.New("EC2 listed no zone that offers an instance type")
	}
	for {
		last := p.catalog.Load()
		next := withRetired(fresh, last)
		if reflect.DeepEqual(last, next) {
			return nil
		}
		if p.catalog.CompareAndSwap(last, next) {
			sizes.catalog.Store(next)
			return nil
		}
	}
}

// withRetired keeps the types that EC2 no longer lists, as sold nowhere. Dropping one would drift its nodes.
func withRetired(fresh, last *node.Catalog) *node.Catalog {
	if last == nil {
		return fresh
	}
	machines := slices.Clone(fresh.Machines)
	for _, m := range last.Machines {
		if fresh.Lookup(m.Name) == nil {
			retired := *m
			retired.Zones = nil
			machines = append(machines, &retired)
		}
	}
	return catalogOf(machines)
}

func (p *Provider) describeTypes(ctx context.Context) ([]types.InstanceTypeInfo, error) {
	pages := ec2.NewDescribeInstanceTypesPaginator(p.ec2, &ec2.DescribeInstanceTypesInput{
		MaxResults: aws.Int32(100),
		Filters: []types.Filter{
			{Name: aws.String("supported-virtualization-type"), Values: []string{"hvm"}},
			{Name: aws.String("processor-info.supported-architecture"), Values: []string{"x86_64", "arm64"}},
		},
	})
	var infos []types.InstanceTypeInfo
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, fmt.Errorf("listing instance types: %w", err)
		}
		infos = append(infos, page.InstanceTypes...)
	}
	return infos, nil
}

func (p *Provider) describeZones(ctx context.Context) (map[string][]string, error) {
	pages := ec2.NewDescribeInstanceTypeOfferingsPaginator(p.ec2, &ec2.DescribeInstanceTypeOfferingsInput{
		MaxResults:   aws.Int32(1000),
		LocationType: types.LocationTypeAvailabilityZone,
	})
	zones := map[string][]string{}
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, fmt.Errorf("listing the zones of instance types: %w", err)
		}
		for _, o := range page.InstanceTypeOfferings {
			if name, zone := string(o.InstanceType), aws.ToString(o.Location); name != "" && zone != "" {
				zones[name] = append(zones[name], zone)
			}
		}
	}
	return zones, nil
}
