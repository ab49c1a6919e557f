// Reads clouds from stdin: an int32 count, then float32 x, y, z rows. For each, writes float32 values to stdout:
// the seconds that PCL took, then the descriptor.
#include <pcl/features/esf.h>
#include <pcl/features/normal_3d.h>
#include <pcl/features/vfh.h>
#include <pcl/point_types.h>

#include <ctime>
#include <cstdio>
#include <string>

using Cloud = pcl::PointCloud<pcl::PointXYZ>;

pcl::ESFSignature640 esf(const Cloud::Ptr& cloud) {
  static pcl::ESFEstimation<pcl::PointXYZ, pcl::ESFSignature640> estimation;
  pcl::PointCloud<pcl::ESFSignature640> descriptor;
  estimation.setInputCloud(cloud);
  estimation.compute(descriptor);
  return descriptor[0];
}

pcl::VFHSignature308 vfh(const Cloud::Ptr& cloud) {
  const auto normals = pcl::make_shared<pcl::PointCloud<pcl::Normal>>();
  pcl::NormalEstimation<pcl::PointXYZ, pcl::Normal> normal_estimation;
  normal_estimation.setInputCloud(cloud);
  normal_estimation.setKSearch(20);
  normal_estimation.compute(*normals);

  pcl::VFHEstimation<pcl::PointXYZ, pcl::Normal, pcl::VFHSignature308> estimation;
  pcl::PointCloud<pcl::VFHSignature308> descriptor;
  estimation.setInputCloud(cloud);
  estimation.setInputNormals(normals);
  estimation.compute(descriptor);
  return descriptor[0];
}

template <typename Signature>
int describe_all(Signature (*describe)(const Cloud::Ptr&)) {
  for (int32_t size; std::fread(&size, sizeof size, 1, stdin) == 1;) {
    const auto cloud = pcl::make_shared<Cloud>(size, 1);
    for (pcl::PointXYZ& point : *cloud) {
      if (std::fread(point.data, sizeof(float), 3, stdin) != 3) return 1;
    }
    const auto start = std::clock();
    const Signature signature = describe(cloud);
    const float seconds = float(std::clock() - start) / CLOCKS_PER_SEC;
    std::fwrite(&seconds, sizeof seconds, 1, stdout);
    std::fwrite(signature.histogram, sizeof signature.histogram, 1, stdout);
  }
  return 0;
}

int main(int argc, char** argv) {
  const std::string kind = argc == 2 ? argv[1] : "";
  if (kind == "esf") return describe_all(esf);
  if (kind == "vfh") return describe_all(vfh);
  return std::fputs("usage: describe esf|vfh < clouds\n", stderr), 2;
}
