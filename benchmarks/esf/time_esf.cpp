// For each cloud of POINTS float32 x, y, z rows on stdin, prints the seconds that PCL's ESF descriptor takes.
#include <pcl/features/esf.h>
#include <pcl/point_types.h>

#include <chrono>
#include <cstdio>
#include <string>

int main(int argc, char** argv) {
  if (argc != 2) return std::fputs("usage: time_esf POINTS < clouds\n", stderr), 2;
  const auto cloud = pcl::make_shared<pcl::PointCloud<pcl::PointXYZ>>(std::stoi(argv[1]), 1);
  pcl::ESFEstimation<pcl::PointXYZ, pcl::ESFSignature640> esf;
  pcl::PointCloud<pcl::ESFSignature640> descriptor;
  while (true) {
    for (pcl::PointXYZ& point : *cloud) {
      if (std::fread(point.data, sizeof(float), 3, stdin) != 3) return 0;
    }
    const auto start = std::chrono::steady_clock::now();
    esf.setInputCloud(cloud);
    esf.compute(descriptor);
    std::printf("%.9f\n", std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
}
