// CUTLASS's row-major bf16 GEMM for the target ARCH. Only its loops are read: it is never launched.
#include <cutlass/cutlass.h>
#include <cutlass/device_kernel.h>
#include <cutlass/epilogue/collective/collective_builder.hpp>
#include <cutlass/gemm/collective/collective_builder.hpp>
#include <cutlass/gemm/kernel/gemm_universal.hpp>

using namespace cute;
namespace gemm = cutlass::gemm;
namespace epilogue = cutlass::epilogue;

using Element = cutlass::bfloat16_t;
using Rows = cutlass::layout::RowMajor;
using TensorCores = cutlass::arch::OpClassTensorOp;
constexpr int alignment = 8;

#if ARCH == 90
using Arch = cutlass::arch::Sm90;
using BlockTile = Shape<_128, _256, _64>;
using Cluster = Shape<_2, _1, _1>;
using MainloopSchedule = gemm::KernelTmaWarpSpecializedCooperative;
using EpilogueSchedule = epilogue::TmaWarpSpecializedCooperative;
#elif ARCH == 100
using Arch = cutlass::arch::Sm100;
using BlockTile = Shape<_256, _256, _64>;
using Cluster = Shape<_2, _1, _1>;
using MainloopSchedule = gemm::KernelTmaWarpSpecialized2SmSm100;
using EpilogueSchedule = epilogue::TmaWarpSpecialized2Sm;
#else
using Arch = cutlass::arch::Sm120;
using BlockTile = Shape<_128, _128, _64>;
using Cluster = Shape<_1, _1, _1>;
using EpilogueSchedule = epilogue::collective::EpilogueScheduleAuto;
#endif

using Epilogue = epilogue::collective::CollectiveBuilder<
    Arch, TensorCores, BlockTile, Cluster, epilogue::collective::EpilogueTileAuto, float, float,
    void, Rows, alignment, Element, Rows, alignment, EpilogueSchedule>::CollectiveOp;

#if ARCH == 120
// This target's builder takes nothing wider than 8 bits, so its mainloop is given bf16 atoms here.
using Policy =
    gemm::MainloopSm120TmaWarpSpecialized<2, 2, Cluster,
                                          gemm::KernelTmaWarpSpecializedCooperativeSm120<2>>;
using Mma = TiledMMA<MMA_Atom<SM80_16x8x16_F32BF16BF16F32_TN>, Layout<Shape<_4, _2, _1>>,
                     Tile<_128, _32, _16>>;
using Mainloop = gemm::collective::CollectiveMma<
    Policy, BlockTile, Element, gemm::TagToStrideA_t<Rows>, Element, gemm::TagToStrideB_t<Rows>,
    Mma, SM90_TMA_LOAD, GMMA::Layout_K_SW128_Atom<Element>, Copy_Atom<SM75_U32x4_LDSM_N, Element>,
    identity, SM90_TMA_LOAD, GMMA::Layout_MN_SW128_Atom<Element>,
    Copy_Atom<SM75_U16x8_LDSM_T, Element>, identity>;
#else
using Stages = gemm::collective::StageCountAutoCarveout<sizeof(Epilogue::SharedStorage)>;
using Mainloop =
    gemm::collective::CollectiveBuilder<Arch, TensorCores, Element, Rows, alignment, Element, Rows,
                                        alignment, float, BlockTile, Cluster, Stages,
                                        MainloopSchedule>::CollectiveOp;
#endif

using Kernel = gemm::kernel::GemmUniversal<Shape<int, int, int, int>, Mainloop, Epilogue>;
auto *instance = cutlass::device_kernel<Kernel>;
