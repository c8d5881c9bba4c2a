# A Ray cluster on AWS: `ray up ray_config.yaml`, from this folder. See docs/clusters.md.
#
# The launcher fills every omitted key from its own defaults, which install a nightly Ray and
# open the dashboard on all addresses. So every key is spelt out, even the empty ones.
cluster_name: dream
auth_mode: token
max_workers: 20  # the sum of the types' limits, which is what a job plans with
upscaling_speed: 2.0
idle_timeout_minutes: 10

provider:
  type: aws
  region: us-west-2  # also AWS_REGION in the start commands
  cache_stopped_nodes: false
  # The launcher's security group admits SSH, and the cluster's nodes to each other. Nothing else.

auth:
  ssh_user: ec2-user

docker: {}

head_node_type: head
available_node_types:
  head:
    max_workers: 0
    # No actors here: the head's cores belong to Ray and to the job's driver.
    resources: {CPU: 0}
    node_config: &machine
      InstanceType: m6i.xlarge
      ImageId: resolve:ssm:/aws/service/ami-amazon-linux-latest/al2023-ami-kernel-default-x86_64
      IamInstanceProfile: {Name: dream-cluster}
      # Each worker keeps its own copy of an index that lies in S3.
      BlockDeviceMappings:
        - DeviceName: /dev/xvda
          Ebs: {VolumeSize: 150, VolumeType: gp3, Encrypted: true}
  cpu:
    min_workers: 0
    max_workers: 16
    resources: {CPU: 16}
    node_config:
      <<: *machine
      InstanceType: m6i.4xlarge  # 4 GiB a CPU: an actor holds a JVM and up to two models
      InstanceMarketOptions: {MarketType: spot}  # a lost machine costs only its open shards
  gpu:
    min_workers: 0
    max_workers: 4
    resources: {CPU: 8, GPU: 1}
    node_config:
      <<: *machine
      InstanceType: g6.2xlarge
      ImageId: resolve:ssm:/aws/service/deeplearning/ami/x86_64/base-oss-nvidia-driver-gpu-amazon-linux-2023/latest/ami-id

# The package alone: no index, data or run goes up.
file_mounts:
  ~/source/dream: dream
  ~/source/jobs: jobs
  ~/source/pyproject.toml: pyproject.toml
  ~/source/constraints.txt: constraints.txt
  ~/source/README.md: README.md
  ~/source/LICENSE: LICENSE
cluster_synced_files: []
file_mounts_sync_continuously: false
rsync_exclude: ["**/__pycache__"]
rsync_filter: []

initialization_commands: []
setup_commands:
  - sudo dnf install -y python3.11 python3.11-devel gcc  # torch compiles some GPU kernels
  - test -d ~/venv || python3.11 -m venv ~/venv
  - grep -q venv/bin ~/.bashrc || echo 'export PATH=~/venv/bin:$PATH' >> ~/.bashrc
  - >-
    cd ~/source && TMPDIR=/var/tmp
    ~/venv/bin/pip install --quiet --constraint constraints.txt '.[documents]' boto3
  - ~/venv/bin/dream setup
head_setup_commands: []
worker_setup_commands: []

# AWS_EC2_METADATA_DISABLED=false lets dream use the machine's role for S3.
# /tmp is memory on these machines, so temporary files go to /var/tmp. Ray's own logs stay.
head_start_ray_commands:
  - ray stop
  - >-
    ulimit -n 65536; cd ~/source;
    RAY_USAGE_STATS_ENABLED=0 RAY_USAGE_STATS_REPORT_URL=disabled
    MLFLOW_DISABLE_TELEMETRY=true MLFLOW_MODEL_CATALOG_URI=
    ORT_DISABLE_TELEMETRY=1 HF_HUB_DISABLE_TELEMETRY=1
    RAY_DISABLE_FAILURE_SIGNAL_HANDLER=1 AWS_EC2_METADATA_DISABLED=false AWS_REGION=us-west-2
    TMPDIR=/var/tmp RAY_TMPDIR=/tmp
    ray start --head --port=6379 --num-cpus=0 --dashboard-host=127.0.0.1 --disable-usage-stats
    --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - >-
    ulimit -n 65536;
    RAY_USAGE_STATS_ENABLED=0 RAY_USAGE_STATS_REPORT_URL=disabled
    MLFLOW_DISABLE_TELEMETRY=true MLFLOW_MODEL_CATALOG_URI=
    ORT_DISABLE_TELEMETRY=1 HF_HUB_DISABLE_TELEMETRY=1
    RAY_DISABLE_FAILURE_SIGNAL_HANDLER=1 AWS_EC2_METADATA_DISABLED=false AWS_REGION=us-west-2
    TMPDIR=/var/tmp RAY_TMPDIR=/tmp
    ray start --address=$RAY_HEAD_IP:6379 --object-store-memory=2000000000 --disable-usage-stats
