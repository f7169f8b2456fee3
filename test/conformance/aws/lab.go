package main

import (
	"context"
	"encoding/base64"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/samber/lo"

	v1 "github.com/karpenter-tenon/tenon/pkg/apis/v1"
	"github.com/karpenter-tenon/tenon/pkg/awsclient"
)

// A probe is an instance that is launched only to see how EC2 answers. It has no role, and no route out of its VPC.
const (
	probeType = "t3.micro"
	// probeUserData ends a probe even if this program is killed.
	probeUserData = "#!/bin/sh\nshutdown -h +20\n"
	// fleetTag tells which fleet launched a probe.
	fleetTag = marker + "-fleet"

	vpcBlock, wideBlock, narrowBlock = "10.0.0.0/21", "10.0.0.0/22", "10.0.4.0/28"
	// narrowAddresses is what AWS leaves of a /28.
	narrowAddresses = 11

	// attempts is how often a fleet is sent, if it gets no answer.
	attempts = 2
	// visibleTime is how long EC2 may take to know of what it has just made.
	visibleTime = 5 * time.Minute
)

type probeSettings struct{ image, zone string }

func (s *session) planProbes(ctx context.Context) error {
	name := "/aws/service/eks/optimized-ami/" + s.version + "/amazon-linux-2023/x86_64/standard/recommended/image_id"
	image, err := s.aws.SSM.GetParameter(ctx, &ssm.GetParameterInput{Name: &name})
	if err != nil {
		return fmt.Errorf("reading %s: %w", name, err)
	}
	zones := lo.Map(s.base.Status.Subnets, func(subnet v1.Subnet, _ int) string { return subnet.Zone })
	sold, err := s.aws.EC2.DescribeInstanceTypeOfferings(ctx, &ec2.DescribeInstanceTypeOfferingsInput{
		LocationType: types.LocationTypeAvailabilityZone,
		Filters:      []types.Filter{filter("instance-type", probeType), filter("location", zones...)},
	})
	if err != nil {
		return fmt.Errorf("finding a zone for %s: %w", probeType, err)
	}
	if len(sold.InstanceTypeOfferings) == 0 || s.prices[probeType] == 0 {
		return fmt.Errorf("none of the zones %v sells %s at a known price", zones, probeType)
	}
	s.probes = probeSettings{aws.ToString(image.Parameter.Value), aws.ToString(sold.InstanceTypeOfferings[0].Location)}
	return nil
}

// lab launches probes in a VPC of its own, so that they take no addresses from the cluster's subnets.
type lab struct {
	*session
	template, wideSubnet, narrowSubnet string
	// large is the answer to the large fleet, which two checks read.
	large *reply

	mu sync.Mutex
	// allowance is how many more instances may be asked for. It holds the run to its proposal.
	allowance int
	// serverErrors are the fleets that EC2 answered with one, and lastServerError is when it last did.
	serverErrors    []fleet
	lastServerError time.Time
}

// build makes the VPC, its subnets and the launch template. An interrupt lets each call finish, so that the
// clean-up knows of what it made.
func (l *lab) build(ctx context.Context) error {
	toTheEnd := context.WithoutCancel(ctx)
	vpc, err := l.aws.EC2.CreateVpc(toTheEnd, &ec2.CreateVpcInput{
		CidrBlock: aws.String(vpcBlock), TagSpecifications: tagged(l.tags(), types.ResourceTypeVpc),
	})
	if err != nil {
		return err
	}
	l.unseen.add(vpcKind, aws.ToString(vpc.Vpc.VpcId))
	if err := l.awaitListed(ctx, vpcKind, l.listVPCs); err != nil {
		return err
	}
	for block, id := range map[string]*string{wideBlock: &l.wideSubnet, narrowBlock: &l.narrowSubnet} {
		subnet, err := l.aws.EC2.CreateSubnet(toTheEnd, &ec2.CreateSubnetInput{
			VpcId: vpc.Vpc.VpcId, CidrBlock: &block, AvailabilityZone: &l.probes.zone,
			TagSpecifications: tagged(l.tags(), types.ResourceTypeSubnet),
		})
		if err != nil {
			return err
		}
		*id = aws.ToString(subnet.Subnet.SubnetId)
		l.unseen.add(subnetKind, *id)
	}
	template, err := l.aws.EC2.CreateLaunchTemplate(toTheEnd, l.templateRequest())
	if err != nil {
		return err
	}
	l.template = aws.ToString(template.LaunchTemplate.LaunchTemplateId)
	l.unseen.add(templateKind, l.template)
	if err := l.awaitListed(ctx, subnetKind, l.listSubnets); err != nil {
		return err
	}
	return l.awaitListed(ctx, templateKind, l.listTemplates)
}

func (l *lab) awaitListed(ctx context.Context, name kindName, list lister) error {
	return await(ctx, visibleTime, func(ctx context.Context) error {
		existing, _, err := list(ctx)
		l.unseen.saw(existing...)
		if missing := l.unseen.of(name); err == nil && len(missing) > 0 {
			return fmt.Errorf("EC2 does not list %v", missing)
		}
		return err
	})
}

func (l *lab) templateRequest() *ec2.CreateLaunchTemplateInput {
	return &ec2.CreateLaunchTemplateInput{
		LaunchTemplateName: aws.String(l.name()),
		TagSpecifications:  tagged(l.tags(), types.ResourceTypeLaunchTemplate),
		LaunchTemplateData: &types.RequestLaunchTemplateData{
			ImageId:  &l.probes.image,
			UserData: aws.String(base64.StdEncoding.EncodeToString([]byte(probeUserData))),

			InstanceInitiatedShutdownBehavior: types.ShutdownBehaviorTerminate,
			// Without this, a busy t3 costs more than its price.
			CreditSpecification: &types.CreditSpecificationRequest{CpuCredits: aws.String("standard")},
			MetadataOptions: &types.LaunchTemplateInstanceMetadataOptionsRequest{
				HttpTokens: types.LaunchTemplateHttpTokensStateRequired,
			},
			BlockDeviceMappings: []types.LaunchTemplateBlockDeviceMappingRequest{{
				DeviceName: aws.String("/dev/xvda"),
				Ebs: &types.LaunchTemplateEbsBlockDeviceRequest{
					VolumeSize: aws.Int32(20), VolumeType: types.VolumeTypeGp3,
					Encrypted: aws.Bool(true), DeleteOnTermination: aws.Bool(true),
				},
			}},
		},
	}
}

func tagged(tags map[string]string, kinds ...types.ResourceType) []types.TagSpecification {
	// In order, since a replay must be the same request.
	keys := lo.Keys(tags)
	slices.Sort(keys)
	list := lo.Map(keys, func(key string, _ int) types.Tag { return types.Tag{Key: &key, Value: new(tags[key])} })
	return lo.Map(kinds, func(kind types.ResourceType, _ int) types.TagSpecification {
		return types.TagSpecification{ResourceType: kind, Tags: list}
	})
}

// fleet is a request for probes. Its name makes its client token.
type fleet struct {
	name, subnet string
	count        int
}

type reply struct {
	ids    []string
	errors []error
	took   time.Duration
}

func (r reply) has(class awsclient.Class) bool {
	return slices.ContainsFunc(r.errors, func(err error) bool { return awsclient.Classify(err) == class })
}

func (r reply) String() string {
	text := fmt.Sprintf("%d launched", len(r.ids))
	if len(r.errors) > 0 {
		text += ", with " + awsclient.Summary(r.errors[0])
	}
	return text
}

// send makes one attempt at a fleet. An interrupt waits for the answer, so that the clean-up knows of every instance.
func (l *lab) send(ctx context.Context, f fleet) (r reply, _ error) {
	if err := l.spend(ctx, f.count); err != nil {
		return r, err
	}
	tags := l.tags()
	tags[fleetTag] = f.name
	start := time.Now()
	out, err := l.aws.EC2.CreateFleet(awsclient.Slow(context.WithoutCancel(ctx)), &ec2.CreateFleetInput{
		Type: types.FleetTypeInstant, ClientToken: aws.String(l.name() + "-" + f.name),
		TargetCapacitySpecification: &types.TargetCapacitySpecificationRequest{
			TotalTargetCapacity:       new(int32(f.count)),
			DefaultTargetCapacityType: types.DefaultTargetCapacityTypeOnDemand,
		},
		LaunchTemplateConfigs: []types.FleetLaunchTemplateConfigRequest{{
			LaunchTemplateSpecification: &types.FleetLaunchTemplateSpecificationRequest{
				LaunchTemplateId: &l.template, Version: aws.String("1"),
			},
			Overrides: []types.FleetLaunchTemplateOverridesRequest{{InstanceType: probeType, SubnetId: &f.subnet}},
		}},
		TagSpecifications: tagged(tags, types.ResourceTypeFleet,
			types.ResourceTypeInstance, types.ResourceTypeVolume, types.ResourceTypeNetworkInterface),
	}, func(o *ec2.Options) { o.RetryMaxAttempts = 1 })
	r.took = since(start)
	if err != nil {
		r.errors = []error{err}
		return r, nil
	}
	for _, entry := range out.Instances {
		r.ids = append(r.ids, entry.InstanceIds...)
	}
	for _, entry := range out.Errors {
		r.errors = append(r.errors, awsclient.FleetError(entry))
	}
	l.unseen.add(instanceKind, r.ids...)
	return r, nil
}

func (l *lab) spend(ctx context.Context, instances int) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if instances > l.allowance {
		return fmt.Errorf("%d more instances would be more than was agreed to", instances)
	}
	l.allowance -= instances
	return ctx.Err()
}

// launch sends a fleet again, as the controller does, if EC2 gave no answer or a server error. The reply has
// the time of the slowest attempt, since a replay is answered quickly however long the launch took.
func (l *lab) launch(ctx context.Context, f fleet) (r reply, err error) {
	for range attempts {
		slowest := r.took
		r, err = l.send(ctx, f)
		r.took = max(r.took, slowest)
		if err != nil || len(r.ids) > 0 || !r.has(awsclient.Transient) {
			break
		}
		if awsclient.IsServerError(r.errors[0]) {
			l.serverErrors, l.lastServerError = append(l.serverErrors, f), time.Now()
		}
	}
	return r, err
}
