// PCL's usual ways to find objects, as peers in benchmarks. peers.py builds and calls this.
//
// load() and fetch() only convert, and are not timed. Everything runs on one thread.

#include <pcl/features/integral_image_normal.h>
#include <pcl/filters/extract_indices.h>
#include <pcl/filters/voxel_grid.h>
#include <pcl/point_types.h>
#include <pcl/segmentation/euclidean_cluster_comparator.h>
#include <pcl/segmentation/extract_clusters.h>
#include <pcl/segmentation/lccp_segmentation.h>
#include <pcl/segmentation/organized_connected_component_segmentation.h>
#include <pcl/segmentation/organized_multi_plane_segmentation.h>
#include <pcl/segmentation/sac_segmentation.h>
#include <pcl/segmentation/supervoxel_clustering.h>

#include <cmath>
#include <map>
#include <set>
#include <vector>

namespace {

using Point = pcl::PointXYZ;
using Cloud = pcl::PointCloud<Point>;

// The fields of `Recipe` in peers.py, in order.
struct Recipe {
  double voxel, plane_distance, plane_iterations, further_plane_share, tolerance, min_samples;
};

Cloud::Ptr input, on_planes, rest;
std::vector<int> ids_of_rest;

Cloud::Ptr thinned(const Recipe& recipe) {
  auto samples = pcl::make_shared<Cloud>();
  pcl::VoxelGrid<Point> grid;
  grid.setInputCloud(input);
  grid.setLeafSize(recipe.voxel, recipe.voxel, recipe.voxel);
  grid.filter(*samples);
  return samples;
}

// Takes the largest plane out of `rest`, then others while they are large enough.
void remove_planes(const Recipe& recipe) {
  rest = thinned(recipe);
  on_planes = pcl::make_shared<Cloud>();
  const double further_plane_size = recipe.further_plane_share * rest->size();
  pcl::SACSegmentation<Point> ransac;
  ransac.setModelType(pcl::SACMODEL_PLANE);
  ransac.setMethodType(pcl::SAC_RANSAC);
  ransac.setDistanceThreshold(recipe.plane_distance);
  ransac.setMaxIterations(recipe.plane_iterations);
  do {
    auto inliers = pcl::make_shared<pcl::PointIndices>();
    pcl::ModelCoefficients plane;
    ransac.setInputCloud(rest);
    ransac.segment(*inliers, plane);
    if (inliers->indices.empty()) return;
    if (!on_planes->empty() && inliers->indices.size() < further_plane_size) return;
    *on_planes += Cloud(*rest, inliers->indices);
    auto others = pcl::make_shared<Cloud>();
    pcl::ExtractIndices<Point> extract;
    extract.setInputCloud(rest);
    extract.setIndices(inliers);
    extract.setNegative(true);
    extract.filter(*others);
    rest = others;
  } while (rest->size() > further_plane_size);
}

}  // namespace

extern "C" {

void load(const float* xyz, long rows, long columns) {
  input = pcl::make_shared<Cloud>(columns, rows);
  input->is_dense = true;
  for (auto& point : *input) {
    point = Point(xyz[0], xyz[1], xyz[2]);
    input->is_dense &= std::isfinite(point.z);
    xyz += 3;
  }
}

// Each method returns how many samples fetch() will write.
long euclidean(const Recipe* recipe) {
  remove_planes(*recipe);
  std::vector<pcl::PointIndices> clusters;
  pcl::EuclideanClusterExtraction<Point> extraction;
  extraction.setClusterTolerance(recipe->tolerance);
  extraction.setMinClusterSize(recipe->min_samples);
  extraction.setInputCloud(rest);
  extraction.extract(clusters);
  ids_of_rest.assign(rest->size(), 0);
  for (std::size_t cluster = 0; cluster < clusters.size(); ++cluster)
    for (const auto index : clusters[cluster].indices) ids_of_rest[index] = cluster + 1;
  return rest->size() + on_planes->size();
}

// Stein et al., CVPR 2014, with the weights of PCL's example. `tolerance` is the seed spacing.
long lccp(const Recipe* recipe) {
  remove_planes(*recipe);
  using Colored = pcl::PointXYZRGBA;
  auto colored = pcl::make_shared<pcl::PointCloud<Colored>>();
  pcl::copyPointCloud(*rest, *colored);
  pcl::SupervoxelClustering<Colored> clustering(recipe->voxel, recipe->tolerance);
  clustering.setUseSingleCameraTransform(false);
  clustering.setInputCloud(colored);
  clustering.setColorImportance(0.0f);
  clustering.setSpatialImportance(1.0f);
  clustering.setNormalImportance(4.0f);
  std::map<std::uint32_t, pcl::Supervoxel<Colored>::Ptr> supervoxels;
  std::multimap<std::uint32_t, std::uint32_t> adjacency;
  clustering.extract(supervoxels);
  clustering.getSupervoxelAdjacency(adjacency);

  pcl::LCCPSegmentation<Colored> convexity;
  convexity.setConcavityToleranceThreshold(10.0f);
  convexity.setSanityCheck(true);
  convexity.setSmoothnessCheck(true, recipe->voxel, recipe->tolerance, 0.1f);
  convexity.setMinSegmentSize(3);
  convexity.setInputSupervoxels(supervoxels, adjacency);
  convexity.segment();
  const auto labelled = clustering.getLabeledCloud();
  convexity.relabelCloud(*labelled);

  std::map<std::uint32_t, long> sizes;
  for (const auto& point : *labelled) ++sizes[point.label];
  ids_of_rest.clear();
  for (const auto& point : *labelled)
    ids_of_rest.push_back(sizes[point.label] >= recipe->min_samples ? point.label : 0);
  return rest->size() + on_planes->size();
}

// Trevor et al., 2013, as in PCL's organized_segmentation_demo: normals from integral images, planes,
// then connected components of what lies on no large plane. It takes every pixel, and no voxels.
long organized(const Recipe* recipe) {
  auto normals = pcl::make_shared<pcl::PointCloud<pcl::Normal>>();
  pcl::IntegralImageNormalEstimation<Point, pcl::Normal> estimation;
  estimation.setNormalEstimationMethod(estimation.COVARIANCE_MATRIX);
  estimation.setMaxDepthChangeFactor(0.02f);
  estimation.setNormalSmoothingSize(20.0f);
  estimation.setInputCloud(input);
  estimation.compute(*normals);

  const auto plane_size = static_cast<unsigned>(recipe->further_plane_share * input->size());
  pcl::OrganizedMultiPlaneSegmentation<Point, pcl::Normal, pcl::Label> planes;
  planes.setMinInliers(plane_size);
  planes.setAngularThreshold(3 * M_PI / 180);
  planes.setDistanceThreshold(recipe->plane_distance);
  planes.setInputNormals(normals);
  planes.setInputCloud(input);
  std::vector<pcl::PlanarRegion<Point>, Eigen::aligned_allocator<pcl::PlanarRegion<Point>>> regions;
  std::vector<pcl::ModelCoefficients> coefficients;
  std::vector<pcl::PointIndices> inliers, of_label, boundaries, clusters;
  auto labels = pcl::make_shared<pcl::PointCloud<pcl::Label>>();
  planes.segmentAndRefine(regions, coefficients, inliers, labels, of_label, boundaries);

  auto large = pcl::make_shared<std::set<std::uint32_t>>();
  for (std::size_t label = 0; label < of_label.size(); ++label)
    if (of_label[label].indices.size() > plane_size) large->insert(label);
  auto near = pcl::make_shared<pcl::EuclideanClusterComparator<Point, pcl::Label>>();
  near->setInputCloud(input);
  near->setLabels(labels);
  near->setExcludeLabels(large);
  near->setDistanceThreshold(recipe->tolerance, false);
  pcl::OrganizedConnectedComponentSegmentation<Point, pcl::Label> components(near);
  components.setInputCloud(input);
  pcl::PointCloud<pcl::Label> component_labels;
  components.segment(component_labels, clusters);

  rest = input;
  on_planes = pcl::make_shared<Cloud>();
  ids_of_rest.assign(rest->size(), 0);
  int count = 0;
  for (const auto& cluster : clusters) {
    if (cluster.indices.size() < recipe->min_samples) continue;
    ++count;
    for (const auto index : cluster.indices) ids_of_rest[index] = count;
  }
  return rest->size();
}

void fetch(float* xyz, int* ids) {
  std::size_t index = 0;
  for (const auto& point : *rest + *on_planes) {
    std::copy_n(point.data, 3, xyz + 3 * index);
    ids[index] = index < ids_of_rest.size() ? ids_of_rest[index] : 0;
    ++index;
  }
}

}  // extern "C"
