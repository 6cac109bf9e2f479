#include "machine/snapshot/public_words.hpp"

namespace gpuready {

// A word belongs here if software that anyone can get uses it, and it says nothing about a person's work.
std::string_view words_of_public_names() {
  return
      // Linux and its distributions
      "aarch akmods almalinux alpine alternatives amd amzn apps apt arch archive arm asc aws azure backports bak bin "
      "bionic blacklist bookworm boot build builds bullseye bus buster cache cargo centos certs class cli cloud conf "
      "config contrib current d data deb debian default defaults deprecated der dev device devices devtoolset dfsg "
      "dists dkms dmesg dnf dpkg drv easybuild efi efivars el etc exports extra extras fc fedora firmware flatpak "
      "focal forky free games gcp generic gke glibc gnu go gpfs gpg headers home homes host hostname hwcaps hwe i "
      "image include info information jammy kali kern kernel key keyring keyrings kmod kvm latest ld leap lib libexec "
      "libs linux linuxbrew list lists lmod load local localhost log logs lowlatency lts lustre main make maps media "
      "meminfo messages mnt modprobe module modules mok mounts multiverse musl net nfs nix noble node non nouveau "
      "nova npm nvm objects oem old opensuse opt oracle oracular os osrelease params passwd pci pin pki plucky pool "
      "ppc preferences preload proc profile profiles projects proposed pub public pve questing release remote render "
      "repo repos resolute restricted rh rhel rocky root rpm rt run sbin sbsa scratch security self server share shim "
      "sid signatures signed sles snap snapd so software source sources spack src srv stable standard state status "
      "store sudo suse sw sys syslog system systemd tegra temp testing tmp tools toolset trixie trusted tumbleweed "
      "ubuntu uek universe updates user users usr v var vfio vglusers video vscode weak wheel work workspace x xorg "
      "xserver yum zen "
      "ko libnvvp origin runtimes unknown xx "
      "edge fde fips gkeop ibm igx iotg keep pinning raspi realtime virtual zz "
      // Windows, WSL and Visual Studio
      "api appdata auxiliary bat buildcustomizations buildtools chocolatey cl cmd common community computing concrt "
      "corporation cpp crt desktop dispi dll documents dotnet downloads drivers driverstore dxcore dxg enterprise exe "
      "experimental ext filerepository files git gpusupport hostx ide inf insiders integration kits libd libdxcore "
      "localappdata localcache lxss memory microsoft mingw ms msbuild msbuildextensions msvc msvcp msvcr msvcrt "
      "mswsock msys nvapi nvcuda nvdlisr nvml nvsmi onedrive openssh physx powershell preview processors professional "
      "program programdata programfiles programs pyd pythonsoftwarefoundation roaming safemode scoop sdk sdks studio "
      "swap systemroot syswow toolkit ucrtbase userprofile vc vcomp vcruntime vctargets vcvars vcvarsall visual vs "
      "wapi wbem win windows windowsapps windowspowershell wow ws wsl wslconfig wslg zlibwapi "
      // NVIDIA's software
      "adv all alt backend bc bindings builtins cap caps cccl cdi cfg cicc cnn comm command compat compiled compiler "
      "compute container containers core cpu ctk cu cublas cublaslt cuda cudart cudatoolkit cudnn cufft cufftw cufile "
      "culibos cuobjdump cupti curand cusolver cusolvermg cusparse cusparselt cutensor cutlass cuxxfilt decode demo "
      "devel doc documentation driver drm dsl egl encode engines fabric fabricmanager fastest fbc first frontend gdb "
      "gl gpu gpus graph gtx headless heuristic hook hooks hpc id imex infer ir libcublas libcublaslt libcuda "
      "libcudadebugger libcudart libcudnn libcufft libcufftw libcufile libcupti libcurand libcusolver libcusolvermg "
      "libcusparse libcusparselt libcutensor libcutensormg libdevice libnccl libnpp libnppc libnvblas libnvcuvid "
      "libnvfatbin libnvidia libnvinfer libnvjitlink libnvjpeg libnvonnxparser libnvoptix libnvperf libnvrtc "
      "libnvshmem libnvtoolsext libnvvm libraries line manager math meta mig minimal ml modeset nccl ncu no none npp "
      "nscq nsight nsys nvcc nvdisasm nvfatbin nvidia nvidiactl nvinfer nvjitlink nvjpeg nvlink nvprof nvprune "
      "nvptxcompiler nvrtc nvshmem nvswitch nvtoolsext nvtx nvvm nvvp only open opencl ops pathfinder peermem "
      "persistenced precompiled prime profiler profiling proprietary ptxas ptxjitcompiler rdma rtx runtime samples "
      "sanitizer settings sm smi static stubs suite systems target targets tensor tensorrt train trt utils uvm void "
      "wayland "
      // Compilers and system libraries
      "c cc ccache clang cmake g gcc intel libasan libatomic libc libcrypto libdl libgcc libgfortran libgomp "
      "libibverbs libiomp libjemalloc libm libmkl libmpi libnuma libomp libopenblas libpthread libpython libquadmath "
      "librt libssl libstdc libtcmalloc libutil libz llvm md mkl ninja oneapi openmpi s zlib "
      // Python and the frameworks
      "a abi anaconda ascend attn b backends base bitsandbytes capi chainer conda condabin cp cpython cupy cxx "
      "deepspeed deps dist dlls egg env envs flash forge framework global h init internal jax jaxlib json keras "
      "libcaffe libmindspore libonnxruntime library libtensorflow libtorch linalg mamba mambaforge manylinux metadata "
      "micromamba mindspore miniconda miniforge nightly numba numpy nv onnxruntime openvino packages pip pipx pixi "
      "pjrt pkgs plugin plugins post providers py pybind pycuda pyenv pypoetry pypy python pytorch pyvenv pywrap rc "
      "record rocm scripts sh shared shims site tensorflow tf toml torch torchaudio torchvision triton txt uv venv "
      "version versions virtualenv virtualenvs vllm whl xformers xla xpu yaml yml "
      // Containers
      "apptainer buildx ce compose containerd crun daemon devcontainer docker dockerd dockerenv dockerfile engine "
      "github io kata npipe oci pipe podman resources rootless runc runsc singularity sock socket sysbox unix "
      // gpuready's own
      "gpuready kernels nbody pythons redacted sample selftest toolkits ";
}

std::string_view everyday_words() {
  return "apps archive backend base build cloud compiler compute computing core data decode demo encode engine fabric "
         "framework frontend games graph image infer internal key library manager math media memory net node objects "
         "open pipe profile projects public remote render security server software source store suite swap system "
         "tensor tools train video work";
}

std::string_view words_of_messages() {
  return "32-bit 64-bit abort aborted access accessing action address after again answer anyway array assign "
         "assigned attempted attempting avoided bar based because before big big-endian bios blank board brace "
         "bracket bytes called canceled cancelled capitals catastrophic caused ch chain changed channel checksum "
         "client closed code colon comma comments components conflicting connect connected contents context "
         "continuing controller correct corrupted could couldn crashed cross-device cut deadline deadlock deeper "
         "denied descriptor destination detected dial distribution duplicate during ecc element elf enabled "
         "encrypted endian ensure entries esr examining exceeded except exception exchange expected expired failure "
         "false fatbin fault faulted feature fifo fits followed follows gib gpc graphics gsp gzip identification "
         "ignore ignored ignoring illegal implemented inappropriate included installed instance instruction interop "
         "interpreter interrupted intr invalid ioctl kib killed legacy levels lies loading locks looking lookup "
         "loop machine mcdm medium member members mib misaligned mismatch mmu name non-socket null number numerical "
         "nvrm object obtained operation osinitnvmapping owner ownership past pde pe peer permission pid please "
         "possible probe pte quote raises read read-only reboot reconfigure recoverable recovery references refused "
         "region registered remapping required reset revoked rm rminit rminitadapter route routine row rpc running "
         "seconds section seek segmentation segments send serial service session should shrank signal size specific "
         "started string structure supplied supported sure symbols tcp temporarily timed timeout timer tpc "
         "transport true truncated trying twice type uncorrectable unexpected unique unit unknown unloaded "
         "unloading unpack unreachable unsupported uuid variables vga virt virtual visit warp while wide would "
         "write written xid zip ";
}

}  // namespace gpuready
