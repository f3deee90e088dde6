# An autoscaling Ray cluster on AWS: a small head that only plans, and up to 8 spot GPU workers
# that exist while there is work. Fill in the two marked lines, and from your clone of seedwise run:
#
#   ray up cluster/aws.yaml
#   seedwise submit cluster/aws.yaml sweep.yaml --store s3://bucket/runs
#   ray down cluster/aws.yaml
#
# Only ssh is open to the outside. `ray dashboard cluster/aws.yaml` tunnels to the dashboard.
cluster_name: seedwise
auth_mode: token
max_workers: 8
idle_timeout_minutes: 5

provider:
  type: aws
  region: us-west-2   # your bucket's
  cache_stopped_nodes: false

auth:
  ssh_user: ubuntu

head_node_type: head
available_node_types:
  head:
    resources: {CPU: 0}   # no run trains here
    node_config:
      InstanceType: m6i.xlarge
      # Ray's default image is too old for torch. This prints the id of a current one in your region:
      #   aws ssm get-parameter --query Parameter.Value --name \
      #     /aws/service/deeplearning/ami/x86_64/base-oss-nvidia-driver-gpu-ubuntu-22.04/latest/ami-id
      ImageId: &image ami-00000000000000000   # fill in
      # An instance profile whose role may use your bucket, use EC2, and pass itself on to the
      # workers (iam:PassRole). docs/clusters.md has the policy.
      IamInstanceProfile: &profile {Name: seedwise}   # fill in
      BlockDeviceMappings: [{DeviceName: /dev/sda1, Ebs: {VolumeSize: 150, VolumeType: gp3}}]
  gpu:
    min_workers: 0
    max_workers: 8
    resources: {}   # Ray looks up the instance's CPUs and GPUs
    node_config:
      InstanceType: g5.xlarge
      ImageId: *image
      IamInstanceProfile: *profile
      InstanceMarketOptions: {MarketType: spot}
      # Room for the data and its features, which each worker keeps a copy of.
      BlockDeviceMappings: [{DeviceName: /dev/sda1, Ebs: {VolumeSize: 300, VolumeType: gp3}}]

file_mounts:
  ~/seedwise-source: .   # your clone of seedwise
  ~/project: .           # your specs and code; only `ray submit` needs this
rsync_exclude: ["**/.git", "**/.venv", "**/seedwise-runs", "**/__pycache__"]

setup_commands:
  - python3 -m pip install --user uv
  - python3 -m uv venv --allow-existing --python 3.11.11 ~/seedwise-venv
  # All nodes need one version of Ray. Add the packages that your own code imports.
  - >-
    python3 -m uv pip install --python ~/seedwise-venv --reinstall-package seedwise
    ray==2.61.0 pip uv ~/seedwise-source
  - grep -q seedwise-venv ~/.bashrc || echo 'export PATH=$HOME/seedwise-venv/bin:$PATH' >> ~/.bashrc
head_setup_commands: []

head_start_ray_commands:
  - ray stop
  - >-
    ulimit -n 65536; ray start --head --port=6379 --dashboard-host=127.0.0.1
    --disable-usage-stats --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - ulimit -n 65536; ray start --address=$RAY_HEAD_IP:6379 --disable-usage-stats
