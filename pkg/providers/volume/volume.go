// Package volume reads EBS volume IDs from PersistentVolumes and asks EC2 where the volumes are attached. It never
// changes a volume.
package volume

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"k8s.io/utils/clock"

	"github.com/karpenter-tenon/tenon/pkg/awsclient"
)

const (
	maxFilterValues = 200
	// deniedPause keeps a role with the standard policy from filling CloudTrail with refusals.
	deniedPause = 10 * time.Minute
)

// ErrNotGranted means that the role lacks the optional grant.
var ErrNotGranted = errors.New("the controller's role is not granted ec2:DescribeVolumes")

// Attachment is one instance's hold on a volume. A Multi-Attach volume has several.
type Attachment struct {
	InstanceID string
	// State is attaching, attached, detaching or busy.
	State string
}

// Provider describes volumes.
type Provider struct {
	client   *ec2.Client
	clock    clock.PassiveClock
	deniedAt atomic.Pointer[time.Time]
}

// New returns a provider.
func New(client *ec2.Client, clk clock.PassiveClock) *Provider {
	return &Provider{client: client, clock: clk}
}

// Attachments returns who holds each volume. A free volume has an empty entry, and one that EC2 does not know has
// none. After an error nothing is known about any of them.
func (p *Provider) Attachments(ctx context.Context, ids []string) (map[string][]Attachment, error) {
	if at := p.deniedAt.Load(); at != nil && p.clock.Since(*at) < deniedPause {
		return nil, ErrNotGranted
	}
	found := make(map[string][]Attachment, len(ids))
	for chunk := range slices.Chunk(ids, maxFilterValues) {
		// A filter leaves out an unknown ID, where a list of IDs would fail the whole call.
		pages := ec2.NewDescribeVolumesPaginator(p.client, &ec2.DescribeVolumesInput{
			Filters: []types.Filter{{Name: aws.String("volume-id"), Values: chunk}}, MaxResults: aws.Int32(500),
		})
		for pages.HasMorePages() {
			page, err := pages.NextPage(ctx)
			if awsclient.Classify(err) == awsclient.Denied {
				p.deniedAt.Store(new(p.clock.Now()))
				return nil, ErrNotGranted
			}
			if err != nil {
				return nil, fmt.Errorf("describing volumes: %w", err)
			}
			for _, v := range page.Volumes {
				found[aws.ToString(v.VolumeId)] = holders(v)
			}
		}
	}
	return found, nil
}

func holders(v types.Volume) []Attachment {
	var out []Attachment
	for _, a := range v.Attachments {
		if a.State != types.VolumeAttachmentStateDetached {
			out = append(out, Attachment{InstanceID: aws.ToString(a.InstanceId), State: string(a.State)})
		}
	}
	return out
}
