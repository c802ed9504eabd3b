package facts

import (
	"context"
	"fmt"
	"slices"

	"tend/internal/host/awsconfig"
	"tend/internal/model/types"
	"tend/internal/model/value"
)

// EC2Type is the type of what EC2 gives.
func EC2Type() *types.Type {
	return types.Record(append(
		fields(types.Str, "instance_id", "instance_type", "image_id", "account_id", "region", "zone"),
		types.Field{Name: "private_address", Type: types.Optional(types.Str)},
		types.Field{Name: "public_address", Type: types.Optional(types.Str)},
		types.Field{Name: "tags", Type: types.Map(types.Str, types.Str)})...)
}

// EC2 asks the instance metadata service, if the node's settings say so. Otherwise it fails with ErrNone.
func EC2(ctx context.Context, aws *awsconfig.Client) (value.Value, error) {
	if !aws.GivesFacts() {
		return value.Null(), fmt.Errorf("%w EC2 facts without --aws-facts", ErrNone)
	}
	instance, err := aws.Instance(ctx)
	if err != nil {
		return value.Null(), err
	}
	address := func(name, text string) value.Entry {
		if text == "" {
			return value.Field(name, value.Null())
		}
		return strField(name, text)
	}
	return value.Record(
		strField("instance_id", instance.InstanceID), strField("instance_type", instance.InstanceType), strField("image_id", instance.ImageID),
		strField("account_id", instance.AccountID), strField("region", instance.Region), strField("zone", instance.AvailabilityZone),
		address("private_address", instance.PrivateIP), address("public_address", instance.PublicIP),
		value.Field("tags", value.StrMap(instance.Tags))), nil
}

// WithEC2 adds "ec2" to an Inventory. It is null if it is not asked for, or cannot be read.
func WithEC2(ctx context.Context, inventory value.Value, aws *awsconfig.Client) (_ value.Value, err error) {
	ec2 := value.Null()
	if aws.GivesFacts() {
		if ec2, err = EC2(ctx, aws); err != nil {
			err = fmt.Errorf("ec2: %w", err)
		}
	}
	return value.Record(append(slices.Clone(inventory.Entries()), value.Field("ec2", ec2))...), err
}
