package aws

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/karpenter-tenon/tenon/internal/sandbox/aws/wire"
)

// AddImage registers an image: by default the account's own build of AL2023 for x86_64.
func (c *Cloud) AddImage(image Image) Image {
	defer c.lock()()
	image.ID = cmp.Or(image.ID, c.newID("ami"))
	image.Name = cmp.Or(image.Name, "custom-"+image.ID)
	image.Owner = cmp.Or(image.Owner, AccountID)
	image.Arch = cmp.Or(image.Arch, "x86_64")
	image.State = cmp.Or(image.State, "available")
	image.Family = cmp.Or(image.Family, AL2023)
	image.Variant = cmp.Or(image.Variant, Standard)
	image.KubernetesVersion = cmp.Or(image.KubernetesVersion, c.opts.KubernetesVersion)
	image.CreatedAt = cmp.Or(image.CreatedAt, time.Now())
	image.Tags = merged(image.Tags)
	if len(image.BlockDevices) == 0 {
		image.BlockDevices = imageDevices(image.Family, image.ID)
	}
	c.images[image.ID] = &image
	return image
}

// UpdateImage edits an image, for example to deprecate or disable it. The function must not call the cloud.
func (c *Cloud) UpdateImage(id string, edit func(*Image)) error {
	defer c.lock()()
	image := c.images[id]
	if image == nil {
		return fmt.Errorf("there is no image %q", id)
	}
	image.Tags, image.BlockDevices = merged(image.Tags), slices.Clone(image.BlockDevices)
	edit(image)
	return nil
}

// Images returns the images in order of name.
func (c *Cloud) Images() []Image {
	defer c.lock()()
	return snapshot(c.images, deref, func(i Image) string { return i.Name + " " + i.ID })
}

func (i *Image) ownerAlias() string {
	if i.Owner == eksAccount || i.Owner == bottlerocketAccount || i.Owner == windowsAccount {
		return "amazon"
	}
	return ""
}

func (i *Image) rootDevice() string {
	if len(i.BlockDevices) == 0 {
		return ""
	}
	return i.BlockDevices[0].DeviceName
}

var imageListing = listing[*Image]{
	set: "imagesSet", idParam: "ImageId", notFound: "InvalidAMIID.NotFound", minPage: 5, maxPage: math.MaxInt32,
	key:  func(i *Image) string { return i.ID },
	tags: func(i *Image) Tags { return i.Tags },
	filters: map[string]field[*Image]{
		"image-id":            one(func(i *Image) string { return i.ID }),
		"name":                one(func(i *Image) string { return i.Name }),
		"state":               one(func(i *Image) string { return i.State }),
		"architecture":        one(func(i *Image) string { return i.Arch }),
		"owner-id":            one(func(i *Image) string { return i.Owner }),
		"owner-alias":         one((*Image).ownerAlias),
		"platform":            one(func(i *Image) string { return i.Family.platform() }),
		"is-public":           one(func(i *Image) string { return strconv.FormatBool(i.Owner != AccountID) }),
		"root-device-type":    one(func(*Image) string { return "ebs" }),
		"virtualization-type": one(func(*Image) string { return "hvm" }),
	},
}

func (c *Cloud) describeImages(r *request) *wire.Error {
	owners, byID, now := r.form.Strings("Owner"), len(r.form.List("ImageId")) > 0, time.Now()
	for n, owner := range owners {
		switch {
		case owner == "self":
			owners[n] = AccountID
		case owner == "amazon" || owner == "aws-marketplace" || owner == "aws-backup-vault":
		case len(owner) != 12 || strings.Trim(owner, "0123456789") != "":
			return wire.Errorf("InvalidUserID.Malformed", "Invalid user id: %q", owner)
		}
	}
	listed := func(i *Image) bool {
		deprecated := !i.DeprecatedFrom.IsZero() && i.DeprecatedFrom.Before(now)
		return (len(owners) == 0 || slices.Contains(owners, i.Owner) || slices.Contains(owners, i.ownerAlias())) &&
			(!deprecated || byID || i.Owner == AccountID || r.form.Bool("IncludeDeprecated")) &&
			(i.State != "disabled" || r.form.Bool("IncludeDisabled"))
	}
	return imageListing.reply(c, r, where(c.images, listed), func(i *Image) { i.write(&r.out) })
}

func (i *Image) write(x *wire.XML) {
	x.Str("imageId", i.ID)
	x.Str("name", i.Name)
	x.Str("imageState", i.State)
	x.Str("imageOwnerId", i.Owner)
	x.Str("imageOwnerAlias", i.ownerAlias())
	x.Bool("isPublic", i.Owner != AccountID)
	x.Time("creationDate", i.CreatedAt)
	x.Time("deprecationTime", i.DeprecatedFrom)
	x.Str("architecture", i.Arch)
	x.Str("platform", i.Family.platform())
	x.Str("imageType", "machine")
	x.Str("virtualizationType", "hvm")
	x.Bool("enaSupport", true)
	x.Str("rootDeviceType", "ebs")
	x.Str("rootDeviceName", i.rootDevice())
	wire.Items(x, "blockDeviceMapping", i.BlockDevices, func(d BlockDevice) {
		x.Str("deviceName", d.DeviceName)
		x.Element("ebs", func() {
			x.Str("snapshotId", d.SnapshotID)
			x.Int("volumeSize", d.SizeGiB)
			x.Str("volumeType", d.VolumeType)
			x.Bool("deleteOnTermination", d.DeleteOnTermination)
			x.Bool("encrypted", d.Encrypted)
		})
	})
	x.Tags(i.Tags)
}
