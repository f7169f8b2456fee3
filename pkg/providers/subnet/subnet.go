// Package subnet finds the subnets that a class selects, and keeps count of their free addresses.
package subnet

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"k8s.io/utils/clock"

	v1 "github.com/karpenter-tenon/tenon/pkg/apis/v1"
	"github.com/karpenter-tenon/tenon/pkg/providers/filter"
	"github.com/karpenter-tenon/tenon/pkg/providers/internal/cache"
)

// Provider resolves subnet selectors. Equivalent selectors share one answer.
type Provider struct {
	Ledger *Ledger

	ec2     *ec2.Client
	clock   clock.PassiveClock
	answers *cache.Cache[[]v1.Subnet]

	mu   sync.RWMutex
	free map[string]int // EC2's last figure for each subnet, less what has been launched since
}

// New returns a provider that asks EC2 about each distinct selector once in refreshInterval.
func New(client *ec2.Client, clk clock.PassiveClock, refreshInterval time.Duration) *Provider {
	return &Provider{
		Ledger: newLedger(), ec2: client, clock: clk, answers: cache.New[[]v1.Subnet](clk, refreshInterval), free: map[string]int{},
	}
}

// Select returns the subnets that match any of the terms, those with the most free addresses first and then by ID.
// The answer is no older than since.
func (p *Provider) Select(ctx context.Context, terms []v1.SubnetSelectorTerm, since time.Time) ([]v1.Subnet, error) {
	selector := selectorFor(terms)
	subnets, err := p.answers.Get(ctx, selector.Key(), since, func(ctx context.Context) ([]v1.Subnet, error) {
		found, err := filter.Source[types.Subnet]{Page: p.page, Identify: identify}.Collect(ctx, selector)
		if err != nil {
			return nil, err
		}
		p.count(found)
		return statusOf(found), nil
	})
	return slices.Clone(subnets), err
}

// FreeAddresses estimates a subnet's free IPv4 addresses. It reports false if this process has no figure for it.
func (p *Provider) FreeAddresses(id string) (int, bool) {
	p.mu.RLock()
	defer p.mu.RUnlock()
	free, ok := p.free[id]
	return free, ok
}

// Debit takes n addresses off the estimate, until EC2 next reports on the subnet. A negative n gives them back.
func (p *Provider) Debit(id string, n int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if free, ok := p.free[id]; ok {
		p.free[id] = max(free-n, 0)
	}
}

// Exhaust records that a subnet is full, until EC2 next reports on it.
func (p *Provider) Exhaust(id string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.free[id] = 0
}

func (p *Provider) count(subnets []types.Subnet) {
	p.mu.Lock()
	defer p.mu.Unlock()
	read := map[string]int{}
	for _, subnet := range subnets {
		// An IPv6-only subnet reports no free addresses, which does not make it full.
		if subnet.AvailableIpAddressCount == nil || aws.ToBool(subnet.Ipv6Native) {
			delete(p.free, *subnet.SubnetId)
		} else {
			read[*subnet.SubnetId] = int(*subnet.AvailableIpAddressCount)
		}
	}
	maps.Copy(p.free, read)
	p.Ledger.read(read, p.clock.Now())
}

func statusOf(found []types.Subnet) []v1.Subnet {
	slices.SortStableFunc(found, func(a, b types.Subnet) int {
		return cmp.Compare(aws.ToInt32(b.AvailableIpAddressCount), aws.ToInt32(a.AvailableIpAddressCount))
	})
	var subnets []v1.Subnet
	for _, subnet := range found {
		if zone := aws.ToString(subnet.AvailabilityZone); zone != "" {
			subnets = append(subnets, v1.Subnet{ID: *subnet.SubnetId, Zone: zone, ZoneID: aws.ToString(subnet.AvailabilityZoneId)})
		}
	}
	return subnets
}

// selectorFor reads a term as its ID, else its tags: stored classes may have both.
func selectorFor(terms []v1.SubnetSelectorTerm) filter.Selector {
	read := make([]filter.Term, len(terms))
	for i, term := range terms {
		if term.ID != "" {
			read[i].Fields = filter.Fields{"subnet-id": term.ID}
		} else {
			read[i].Tags = term.Tags
		}
	}
	return filter.New(read, nil)
}

func (p *Provider) page(ctx context.Context, query filter.Query, token *string) ([]types.Subnet, *string, error) {
	out, err := p.ec2.DescribeSubnets(ctx, &ec2.DescribeSubnetsInput{
		Filters: query.Filters, MaxResults: aws.Int32(filter.PageSize), NextToken: token,
	})
	if err != nil {
		return nil, nil, err
	}
	return out.Subnets, out.NextToken, nil
}

func identify(subnet types.Subnet) (*string, []types.Tag) { return subnet.SubnetId, subnet.Tags }
