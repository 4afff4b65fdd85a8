// The table of the parameters that a device can be asked for.
// The numbers are those of the Khronos registry. They are spelt out because older headers lack many of the names.

#include "shoal/opencl/query.hpp"

namespace shoal::opencl {
namespace {

using enum Format;

constexpr NamedValue arithmetic[]{
    {0x1, "DENORM"},        {0x2, "INF_NAN"}, {0x4, "ROUND_TO_NEAREST"}, {0x8, "ROUND_TO_ZERO"},
    {0x10, "ROUND_TO_INF"}, {0x20, "FMA"},    {0x40, "SOFT_FLOAT"},      {0x80, "CORRECTLY_ROUNDED_DIVIDE_SQRT"}};
// The flags for precisions other than single. The last bit is left unnamed: the specification defines it for float
// alone, yet PoCL sets it for double.
constexpr NamedValue other_arithmetic[]{arithmetic[0], arithmetic[1], arithmetic[2], arithmetic[3],
                                        arithmetic[4], arithmetic[5], arithmetic[6], {0x80, ""}};
constexpr NamedValue atomics[]{{0x1, "ORDER_RELAXED"},     {0x2, "ORDER_ACQ_REL"},     {0x4, "ORDER_SEQ_CST"},
                               {0x8, "SCOPE_WORK_ITEM"},   {0x10, "SCOPE_WORK_GROUP"}, {0x20, "SCOPE_DEVICE"},
                               {0x40, "SCOPE_ALL_DEVICES"}};
constexpr NamedValue caches[]{{0, "NONE"}, {1, "READ_ONLY_CACHE"}, {2, "READ_WRITE_CACHE"}};
constexpr NamedValue domains[]{{0x1, "NUMA"},     {0x2, "L4_CACHE"},  {0x4, "L3_CACHE"},
                               {0x8, "L2_CACHE"}, {0x10, "L1_CACHE"}, {0x20, "NEXT_PARTITIONABLE"}};
constexpr NamedValue enqueueing[]{{0x1, "SUPPORTED"}, {0x2, "REPLACEABLE_DEFAULT"}};
constexpr NamedValue execution[]{{0x1, "KERNEL"}, {0x2, "NATIVE_KERNEL"}};
constexpr NamedValue local_memories[]{{0, "NONE"}, {1, "LOCAL"}, {2, "GLOBAL"}};
constexpr NamedValue old_domains[]{{0x1, "L1_CACHE_EXT"}, {0x2, "L2_CACHE_EXT"}, {0x3, "L3_CACHE_EXT"},
                                   {0x4, "L4_CACHE_EXT"}, {0x10, "NUMA_EXT"},    {0x100, "NEXT_FISSIONABLE_EXT"}};
constexpr NamedValue partitions[]{
    {0x1086, "EQUALLY"},       {0x1087, "BY_COUNTS"},    {0x1088, "BY_AFFINITY_DOMAIN"},    {0x4050, "EQUALLY_EXT"},
    {0x4051, "BY_COUNTS_EXT"}, {0x4052, "BY_NAMES_EXT"}, {0x4053, "BY_AFFINITY_DOMAIN_EXT"}};
constexpr NamedValue queues[]{
    {0x1, "OUT_OF_ORDER_EXEC_MODE_ENABLE"}, {0x2, "PROFILING_ENABLE"}, {0x4, "ON_DEVICE"}, {0x8, "ON_DEVICE_DEFAULT"}};
constexpr NamedValue shared_memories[]{
    {0x1, "COARSE_GRAIN_BUFFER"}, {0x2, "FINE_GRAIN_BUFFER"}, {0x4, "FINE_GRAIN_SYSTEM"}, {0x8, "ATOMICS"}};
constexpr NamedValue termination[]{{0x1, "CONTEXT_KHR"}};
constexpr NamedValue types[]{{0x1, "DEFAULT"}, {0x2, "CPU"}, {0x4, "GPU"}, {0x8, "ACCELERATOR"}, {0x10, "CUSTOM"}};

constexpr DeviceParameter parameters[]{
    {"ADDRESS_BITS", 0x100D, Number, "bits", "Width of a global pointer"},
    {"AFFINITY_DOMAINS_EXT", 0x4056, Choices, "", "Caches and nodes that the fission extension can split along",
     old_domains},
    {"ATOMIC_FENCE_CAPABILITIES", 0x1064, Bits, "", "Orderings and scopes that a fence may have", atomics},
    {"ATOMIC_MEMORY_CAPABILITIES", 0x1063, Bits, "", "Orderings and scopes that an atomic operation may have", atomics},
    {"AVAILABLE", 0x1027, Flag, "", "Whether it can take commands now"},
    {"BOARD_NAME_AMD", 0x4038, Text, "", "Retail name of the card"},
    {"BUILT_IN_KERNELS", 0x103F, Words, "", "Kernels that come with the device"},
    {"BUILT_IN_KERNELS_WITH_VERSION", 0x1062, NamedVersions, "",
     "Kernels that come with the device, and their versions"},
    {"COMPILER_AVAILABLE", 0x1028, Flag, "", "Whether programs can be built from source"},
    {"COMPUTE_CAPABILITY_MAJOR_NV", 0x4000, Number, "", "CUDA architecture, before the point"},
    {"COMPUTE_CAPABILITY_MINOR_NV", 0x4001, Number, "", "CUDA architecture, after the point"},
    {"DEVICE_ENQUEUE_CAPABILITIES", 0x1070, Bits, "", "How far kernels may launch kernels", enqueueing},
    {"DOUBLE_FP_CONFIG", 0x1032, Bits, "", "IEEE features of double; none without fp64", other_arithmetic},
    {"DRIVER_VERSION", 0x102D, Text, "", "Release of the driver"},
    {"ENDIAN_LITTLE", 0x1026, Flag, "", "Whether the lowest byte comes first"},
    {"ERROR_CORRECTION_SUPPORT", 0x1024, Flag, "", "Whether memory has ECC"},
    {"EXECUTION_CAPABILITIES", 0x1029, Bits, "", "Whether it runs OpenCL kernels, host functions or both", execution},
    {"EXTENSIONS", 0x1030, Words, "", "Optional features"},
    {"EXTENSIONS_WITH_VERSION", 0x1060, NamedVersions, "", "Optional features, and their versions"},
    {"EXT_MEM_PADDING_IN_BYTES_QCOM", 0x40A0, Bytes, "bytes", "Slack needed after host memory that backs a buffer"},
    {"GENERIC_ADDRESS_SPACE_SUPPORT", 0x1069, Flag, "", "Whether a pointer may leave its address space unsaid"},
    {"GLOBAL_FREE_MEMORY_AMD", 0x4039, Numbers, "KiB", "Unused memory: in all, and the largest block"},
    {"GLOBAL_MEM_CACHELINE_SIZE", 0x101D, Bytes, "bytes", "One line of the cache on global memory"},
    {"GLOBAL_MEM_CACHE_SIZE", 0x101E, Bytes, "bytes", "Cache on global memory"},
    {"GLOBAL_MEM_CACHE_TYPE", 0x101C, Choice, "", "Which accesses to global memory are cached", caches},
    {"GLOBAL_MEM_CHANNELS_AMD", 0x4044, Number, "channels", "Independent paths to global memory"},
    {"GLOBAL_MEM_CHANNEL_BANKS_AMD", 0x4045, Number, "banks", "Banks behind each memory channel"},
    {"GLOBAL_MEM_CHANNEL_BANK_WIDTH_AMD", 0x4046, Bytes, "bytes", "Width of one bank of global memory"},
    {"GLOBAL_MEM_SIZE", 0x101F, Bytes, "bytes", "Memory for all buffers together"},
    {"GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE", 0x1054, Bytes, "bytes", "Room for program-scope variables at full speed"},
    {"GPU_OVERLAP_NV", 0x4004, Flag, "", "Whether transfers can run while a kernel does"},
    {"HALF_FP_CONFIG", 0x1033, Bits, "", "IEEE features of half", other_arithmetic},
    {"HOST_UNIFIED_MEMORY", 0x1035, Flag, "", "Whether it shares the host's memory"},
    {"ILS_WITH_VERSION", 0x1061, NamedVersions, "", "Intermediate languages that it loads, and their versions"},
    {"IL_VERSION", 0x105B, Words, "", "Intermediate languages that it loads"},
    {"IMAGE2D_MAX_HEIGHT", 0x1012, Number, "pixels", "Tallest 2D image"},
    {"IMAGE2D_MAX_WIDTH", 0x1011, Number, "pixels", "Widest 2D image"},
    {"IMAGE3D_MAX_DEPTH", 0x1015, Number, "pixels", "Deepest 3D image"},
    {"IMAGE3D_MAX_HEIGHT", 0x1014, Number, "pixels", "Tallest 3D image"},
    {"IMAGE3D_MAX_WIDTH", 0x1013, Number, "pixels", "Widest 3D image"},
    {"IMAGE_BASE_ADDRESS_ALIGNMENT", 0x104B, Number, "pixels", "Alignment of a buffer that is viewed as a 2D image"},
    {"IMAGE_MAX_ARRAY_SIZE", 0x1041, Number, "images", "Longest image array"},
    {"IMAGE_MAX_BUFFER_SIZE", 0x1040, Number, "pixels", "Longest 1D image over a buffer"},
    {"IMAGE_PITCH_ALIGNMENT", 0x104A, Number, "pixels", "Alignment of the rows of a 2D image over a buffer"},
    {"IMAGE_SUPPORT", 0x1016, Flag, "", "Whether it has images and samplers"},
    {"INTEGRATED_MEMORY_NV", 0x4006, Flag, "", "Whether the GPU is built into the host's memory system"},
    {"KERNEL_EXEC_TIMEOUT_NV", 0x4005, Flag, "", "Whether a watchdog ends long kernels"},
    {"LATEST_CONFORMANCE_VERSION_PASSED", 0x1072, Text, "", "Newest Khronos test suite that it passed"},
    {"LINKER_AVAILABLE", 0x103E, Flag, "", "Whether compiled programs can be linked"},
    {"LOCAL_MEM_BANKS_AMD", 0x4048, Number, "banks", "Banks of local memory"},
    {"LOCAL_MEM_SIZE", 0x1023, Bytes, "bytes", "Local memory for one work-group"},
    {"LOCAL_MEM_SIZE_PER_COMPUTE_UNIT_AMD", 0x4047, Bytes, "bytes", "Local memory that a compute unit's groups share"},
    {"LOCAL_MEM_TYPE", 0x1022, Choice, "", "Whether local memory is its own hardware or part of global",
     local_memories},
    {"MAX_ATOMIC_COUNTERS_EXT", 0x4032, Number, "counters", "Hardware counters that a kernel may take"},
    {"MAX_CLOCK_FREQUENCY", 0x100C, Number, "MHz", "Top clock rate"},
    {"MAX_COMPUTE_UNITS", 0x1002, Number, "units", "Cores or multiprocessors; a work-group runs on one"},
    {"MAX_CONSTANT_ARGS", 0x1021, Number, "arguments", "Constant pointers that a kernel may take"},
    {"MAX_CONSTANT_BUFFER_SIZE", 0x1020, Bytes, "bytes", "Largest buffer behind a constant pointer"},
    {"MAX_GLOBAL_VARIABLE_SIZE", 0x104D, Bytes, "bytes", "Largest program-scope variable"},
    {"MAX_MEM_ALLOC_SIZE", 0x1010, Bytes, "bytes", "Largest single buffer"},
    {"MAX_NUM_SUB_GROUPS", 0x105C, Number, "sub-groups", "Most sub-groups in a work-group"},
    {"MAX_ON_DEVICE_EVENTS", 0x1052, Number, "events", "Events that a device-side queue may hold"},
    {"MAX_ON_DEVICE_QUEUES", 0x1051, Number, "queues", "Device-side queues in a context"},
    {"MAX_PARAMETER_SIZE", 0x1017, Bytes, "bytes", "Room for all of a kernel's arguments"},
    {"MAX_PIPE_ARGS", 0x1055, Number, "arguments", "Pipes that a kernel may take"},
    {"MAX_READ_IMAGE_ARGS", 0x100E, Number, "arguments", "Read-only images that a kernel may take"},
    {"MAX_READ_WRITE_IMAGE_ARGS", 0x104C, Number, "arguments", "Read-write images that a kernel may take"},
    {"MAX_SAMPLERS", 0x1018, Number, "samplers", "Samplers that a kernel may use"},
    {"MAX_WORK_GROUP_SIZE", 0x1004, Number, "work-items", "Largest work-group; a kernel may allow less"},
    {"MAX_WORK_ITEM_DIMENSIONS", 0x1003, Number, "dimensions", "Dimensions that a launch may have"},
    {"MAX_WORK_ITEM_SIZES", 0x1005, Numbers, "work-items", "Largest work-group along each dimension"},
    {"MAX_WRITE_IMAGE_ARGS", 0x100F, Number, "arguments", "Write-only images that a kernel may take"},
    {"MEM_BASE_ADDR_ALIGN", 0x1019, Number, "bits", "Alignment of the start of a sub-buffer"},
    {"MIN_DATA_TYPE_ALIGN_SIZE", 0x101A, Bytes, "bytes", "Alignment that suits every built-in type"},
    {"NAME", 0x102B, Text, "", "The product's name"},
    {"NATIVE_VECTOR_WIDTH_CHAR", 0x1036, Number, "lanes", "Values of char in one hardware vector"},
    {"NATIVE_VECTOR_WIDTH_DOUBLE", 0x103B, Number, "lanes", "Values of double in one hardware vector"},
    {"NATIVE_VECTOR_WIDTH_FLOAT", 0x103A, Number, "lanes", "Values of float in one hardware vector"},
    {"NATIVE_VECTOR_WIDTH_HALF", 0x103C, Number, "lanes", "Values of half in one hardware vector"},
    {"NATIVE_VECTOR_WIDTH_INT", 0x1038, Number, "lanes", "Values of int in one hardware vector"},
    {"NATIVE_VECTOR_WIDTH_LONG", 0x1039, Number, "lanes", "Values of long in one hardware vector"},
    {"NATIVE_VECTOR_WIDTH_SHORT", 0x1037, Number, "lanes", "Values of short in one hardware vector"},
    {"NON_UNIFORM_WORK_GROUP_SUPPORT", 0x1065, Flag, "", "Whether a launch's last group may be partial"},
    {"NUMERIC_VERSION", 0x105E, Version, "", "OpenCL version, as numbers"},
    {"OPENCL_C_ALL_VERSIONS", 0x1066, NamedVersions, "", "Every version of the language that it compiles"},
    {"OPENCL_C_FEATURES", 0x106F, NamedVersions, "", "Optional parts of OpenCL C 3.0"},
    {"OPENCL_C_VERSION", 0x103D, Text, "", "Newest language version that it compiles in full"},
    {"PAGE_SIZE_QCOM", 0x40A1, Bytes, "bytes", "One page of device memory"},
    {"PARENT_DEVICE", 0x1042, Hex, "", "Device that this one was split from; 0 if whole"},
    {"PARENT_DEVICE_EXT", 0x4054, Hex, "", "Device that the fission extension split this one from"},
    {"PARTITION_AFFINITY_DOMAIN", 0x1045, Bits, "", "Caches and nodes that it can be split along", domains},
    {"PARTITION_MAX_SUB_DEVICES", 0x1043, Number, "devices", "Most parts that it can be split into"},
    {"PARTITION_PROPERTIES", 0x1044, Choices, "", "Ways in which it can be split", partitions},
    {"PARTITION_STYLE_EXT", 0x4058, Partition, "", "How the fission extension made this part", partitions},
    {"PARTITION_TYPE", 0x1046, Partition, "", "How this part was split off; none if whole", partitions},
    {"PARTITION_TYPES_EXT", 0x4055, Choices, "", "Ways in which the fission extension can split it", partitions},
    {"PIPE_MAX_ACTIVE_RESERVATIONS", 0x1056, Number, "reservations",
     "Reservations that a work-item may hold on a pipe"},
    {"PIPE_MAX_PACKET_SIZE", 0x1057, Bytes, "bytes", "Largest packet in a pipe"},
    {"PIPE_SUPPORT", 0x1071, Flag, "", "Whether kernels may talk through pipes"},
    {"PLATFORM", 0x1031, Platform, "", "The OpenCL implementation that runs it"},
    {"PREFERRED_GLOBAL_ATOMIC_ALIGNMENT", 0x1059, Bytes, "bytes",
     "Best alignment of global atomics; 0 for the type's own"},
    {"PREFERRED_INTEROP_USER_SYNC", 0x1048, Flag, "", "Whether users should order access to graphics objects"},
    {"PREFERRED_LOCAL_ATOMIC_ALIGNMENT", 0x105A, Bytes, "bytes",
     "Best alignment of local atomics; 0 for the type's own"},
    {"PREFERRED_PLATFORM_ATOMIC_ALIGNMENT", 0x1058, Bytes, "bytes",
     "Best alignment of SVM atomics; 0 for the type's own"},
    {"PREFERRED_VECTOR_WIDTH_CHAR", 0x1006, Number, "lanes", "Best length for vectors of char in source"},
    {"PREFERRED_VECTOR_WIDTH_DOUBLE", 0x100B, Number, "lanes", "Best length for vectors of double in source"},
    {"PREFERRED_VECTOR_WIDTH_FLOAT", 0x100A, Number, "lanes", "Best length for vectors of float in source"},
    {"PREFERRED_VECTOR_WIDTH_HALF", 0x1034, Number, "lanes", "Best length for vectors of half in source"},
    {"PREFERRED_VECTOR_WIDTH_INT", 0x1008, Number, "lanes", "Best length for vectors of int in source"},
    {"PREFERRED_VECTOR_WIDTH_LONG", 0x1009, Number, "lanes", "Best length for vectors of long in source"},
    {"PREFERRED_VECTOR_WIDTH_SHORT", 0x1007, Number, "lanes", "Best length for vectors of short in source"},
    {"PREFERRED_WORK_GROUP_SIZE_MULTIPLE", 0x1067, Number, "work-items", "Group sizes run best as multiples of this"},
    {"PRINTF_BUFFER_SIZE", 0x1049, Bytes, "bytes", "Room for what a kernel prints"},
    {"PROFILE", 0x102E, Text, "", "Whether it meets the full or the embedded standard"},
    {"PROFILING_TIMER_OFFSET_AMD", 0x4036, Number, "ns", "From the Unix epoch to the zero of event times"},
    {"PROFILING_TIMER_RESOLUTION", 0x1025, Number, "ns", "One tick of event times"},
    {"QUEUE_ON_DEVICE_MAX_SIZE", 0x1050, Bytes, "bytes", "Largest device-side queue"},
    {"QUEUE_ON_DEVICE_PREFERRED_SIZE", 0x104F, Bytes, "bytes", "Best size for a device-side queue"},
    {"QUEUE_ON_DEVICE_PROPERTIES", 0x104E, Bits, "", "Modes that a device-side queue may have", queues},
    {"QUEUE_ON_HOST_PROPERTIES", 0x102A, Bits, "", "Modes that a host's queue may have", queues},
    {"QUEUE_PROPERTIES", 0x102A, Bits, "", "The 1.2 name of QUEUE_ON_HOST_PROPERTIES", queues},
    {"REFERENCE_COUNT", 0x1047, Number, "", "Holders of this part; 1 for a whole device"},
    {"REFERENCE_COUNT_EXT", 0x4057, Number, "", "Holders of this part, under the fission extension"},
    {"REGISTERS_PER_BLOCK_NV", 0x4002, Number, "registers", "32-bit registers that a work-group may use"},
    {"SIMD_INSTRUCTION_WIDTH_AMD", 0x4042, Number, "operations", "Operations in one instruction of a lane"},
    {"SIMD_PER_COMPUTE_UNIT_AMD", 0x4040, Number, "units", "SIMD units in a compute unit"},
    {"SIMD_WIDTH_AMD", 0x4041, Number, "lanes", "Lanes in a SIMD unit"},
    {"SINGLE_FP_CONFIG", 0x101B, Bits, "", "IEEE features of float", arithmetic},
    {"SPIR_VERSIONS", 0x40E0, Words, "", "Versions of SPIR that it loads"},
    {"SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS", 0x105D, Flag, "", "Whether one sub-group may safely wait for another"},
    {"SVM_CAPABILITIES", 0x1053, Bits, "", "Kinds of virtual memory that it shares with the host", shared_memories},
    {"TERMINATE_CAPABILITY_KHR", 0x2031, Bits, "", "What can be stopped while it runs", termination},
    {"THREAD_TRACE_SUPPORTED_AMD", 0x4049, Flag, "", "Whether a profiler can trace its wavefronts"},
    {"TOPOLOGY_AMD", 0x4037, PciAddress, "", "Its place on the PCI bus"},
    {"TYPE", 0x1000, Bits, "", "The kind of processor", types},
    {"VENDOR", 0x102C, Text, "", "Its maker"},
    {"VENDOR_ID", 0x1001, Hex, "", "Its maker's PCI or Khronos number"},
    {"VERSION", 0x102F, Text, "", "OpenCL version, with the vendor's remarks"},
    {"WARP_SIZE_NV", 0x4003, Number, "work-items", "Work-items that run in step"},
    {"WAVEFRONT_WIDTH_AMD", 0x4043, Number, "work-items", "Work-items that run in step"},
    {"WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT", 0x1068, Flag, "",
     "Whether work-group scans and reductions are built in"},
};

}  // namespace

std::span<const DeviceParameter> device_parameters() { return parameters; }

}  // namespace shoal::opencl
